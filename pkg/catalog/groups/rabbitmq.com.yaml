# Follows github.com/rabbitmq/cluster-operator: internal/status and internal/controller; and
# github.com/rabbitmq/messaging-topology-operator: api/v1beta1/conditions.go and internal/controller/topology_controller.go.
kinds:
  RabbitmqCluster:
    health:
      - when: status.condition('ReconcileSuccess') == 'False'
        is: Degraded
        says: the operator could not reconcile it
        detail: status.why('ReconcileSuccess')
      - {when: "status.reason('AllReplicasReady') == 'ScaledToZero' && self.spec.replicas == 0", is: Healthy}
      # ReconcileSuccess first turns True once every pod is ready, so a pod that is missing after that is a fault.
      - when: status.condition('ReconcileSuccess') == 'Unknown'
        is: Progressing
        says: it is starting
        detail: status.why('AllReplicasReady')
      - conditions: [ReconcileSuccess, ClusterAvailable, AllReplicasReady]
  # None is stateless, since deleting one deletes it from a broker that others use.
  Binding: &topology {health: [{conditions: [Ready]}]}
  Exchange: *topology
  Federation: *topology
  OperatorPolicy: *topology
  Permission: *topology
  Policy: *topology
  Queue: *topology
  SchemaReplication: *topology
  Shovel: *topology
  SuperStream: *topology
  TopicPermission: *topology
  User: *topology
  Vhost: *topology
