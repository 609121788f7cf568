- kind: RabbitmqCluster
  case: 'ready, with a warning'
  want: Healthy
  status:
    conditions:
      - {type: AllReplicasReady, status: "True"}
      - {type: ClusterAvailable, status: "True"}
      - {type: NoWarnings, status: "False"}
      - {type: ReconcileSuccess, status: "True"}
- kind: RabbitmqCluster
  case: first start
  want: Progressing
  message: 0/3
  status:
    conditions:
      - {type: AllReplicasReady, status: "False", message: 0/3 Pods ready}
      - {type: ClusterAvailable, status: "False"}
      - {type: ReconcileSuccess, status: Unknown}
- kind: RabbitmqCluster
  case: a pod is lost
  want: Degraded
  message: 2/3
  status:
    conditions:
      - {type: AllReplicasReady, status: "False", message: 2/3 Pods ready}
      - {type: ClusterAvailable, status: "True"}
      - {type: ReconcileSuccess, status: "True"}
- kind: RabbitmqCluster
  case: bad TLS
  want: Degraded
  message: no secret
  status: {conditions: [{type: ReconcileSuccess, status: "False", reason: TLSError, message: no secret}]}
- kind: RabbitmqCluster
  case: scaled to zero
  want: Healthy
  spec: {replicas: 0}
  status: {conditions: [{type: AllReplicasReady, status: "False", reason: ScaledToZero}, {type: ClusterAvailable, status: "False"}]}
- {kind: Binding, case: declared, want: Healthy, status: {conditions: [{type: Ready, status: "True"}]}}
- {kind: Exchange, case: declared, want: Healthy, status: {conditions: [{type: Ready, status: "True"}]}}
- {kind: Federation, case: declared, want: Healthy, status: {conditions: [{type: Ready, status: "True"}]}}
- {kind: OperatorPolicy, case: declared, want: Healthy, status: {conditions: [{type: Ready, status: "True"}]}}
- {kind: Permission, case: declared, want: Healthy, status: {conditions: [{type: Ready, status: "True"}]}}
- {kind: Policy, case: declared, want: Healthy, status: {conditions: [{type: Ready, status: "True"}]}}
- {kind: Queue, case: declared, want: Healthy, status: {conditions: [{type: Ready, status: "True"}]}}
- {kind: SchemaReplication, case: declared, want: Healthy, status: {conditions: [{type: Ready, status: "True"}]}}
- {kind: Shovel, case: declared, want: Healthy, status: {conditions: [{type: Ready, status: "True"}]}}
- {kind: SuperStream, case: declared, want: Healthy, status: {conditions: [{type: Ready, status: "True"}]}}
- {kind: TopicPermission, case: declared, want: Healthy, status: {conditions: [{type: Ready, status: "True"}]}}
- {kind: User, case: declared, want: Healthy, status: {conditions: [{type: Ready, status: "True"}]}}
- {kind: Vhost, case: declared, want: Healthy, status: {conditions: [{type: Ready, status: "True"}]}}
- {kind: Binding, case: refused, want: Degraded, status: {conditions: [{type: Ready, status: "False"}]}}
- {kind: Exchange, case: refused, want: Degraded, status: {conditions: [{type: Ready, status: "False"}]}}
- {kind: Federation, case: refused, want: Degraded, status: {conditions: [{type: Ready, status: "False"}]}}
- {kind: OperatorPolicy, case: refused, want: Degraded, status: {conditions: [{type: Ready, status: "False"}]}}
- {kind: Permission, case: refused, want: Degraded, status: {conditions: [{type: Ready, status: "False"}]}}
- {kind: Policy, case: refused, want: Degraded, status: {conditions: [{type: Ready, status: "False"}]}}
- {kind: Queue, case: refused, want: Degraded, status: {conditions: [{type: Ready, status: "False"}]}}
- {kind: SchemaReplication, case: refused, want: Degraded, status: {conditions: [{type: Ready, status: "False"}]}}
- {kind: Shovel, case: refused, want: Degraded, status: {conditions: [{type: Ready, status: "False"}]}}
- {kind: SuperStream, case: refused, want: Degraded, status: {conditions: [{type: Ready, status: "False"}]}}
- {kind: TopicPermission, case: refused, want: Degraded, status: {conditions: [{type: Ready, status: "False"}]}}
- {kind: User, case: refused, want: Degraded, status: {conditions: [{type: Ready, status: "False"}]}}
- {kind: Vhost, case: refused, want: Degraded, status: {conditions: [{type: Ready, status: "False"}]}}
