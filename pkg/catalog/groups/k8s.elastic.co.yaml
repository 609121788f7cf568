# Follows github.com/elastic/cloud-on-k8s: pkg/apis, pkg/controller/common/status.go, pkg/controller/elasticsearch/reconcile/state.go,
# and CalculateHealth in pkg/controller/{agent,logstash}. Each kind has a group of its own.
# None is stateless: those without data have keys, tokens or read positions that the manifest cannot make again.
subgroups: true
kinds:
  Elasticsearch:
    health:
      - {when: "status.phase == 'Invalid'", is: Failed, says: the operator refuses its spec, detail: "status.why('ReconciliationComplete')"}
      - {when: "status.health == 'red'", is: Degraded, says: "its health is red, so some primary shards are unassigned"}
      - {when: "status.phase == 'Stalled'", is: Degraded, says: a node cannot shut down, detail: "status.why('ReconciliationComplete')"}
      - when: status.phase != 'Ready'
        is: Progressing
        says: the operator is applying changes
        detail: status.why('ReconciliationComplete')
      # CEL has no sum, so this counts the nodes of the first six sets.
      - when: >-
          [self.spec.nodeSets.map(n, n.?count.orValue(0)) + [0, 0, 0, 0, 0]].exists(c,
          status.availableNodes < c[0] + c[1] + c[2] + c[3] + c[4] + c[5])
        is: Degraded
        says: some of its nodes are not available
      # Yellow serves all data, and with every node present it may be for good: an index can want more replicas than there are nodes.
      - {when: "status.health in ['green', 'yellow']", is: Healthy}
  Kibana: &application
    health:
      - when: status.exists(field, field.endsWith('ssociationStatus') && status[field] == 'Failed')
        is: Degraded
        says: the operator could not connect it to a resource that it refers to
      - when: status.exists(field, field.endsWith('ssociationStatus') && status[field] == 'Pending')
        is: Progressing
        says: it is waiting for a resource that it refers to
      - {when: "self.spec.count == 0 && has(status.health) && status.?availableNodes.orValue(0) == 0", is: Healthy}
      - {when: "status.health == 'red'", is: Degraded, says: its health is red}
      # Green may mean no more than that a Deployment is available, which it is throughout a rollout.
      - when: >-
          status.size() > 0 &&
          [self.spec.?count, status.?count, status.?expectedNodes].exists(n, status.?availableNodes.orValue(0) < n.orValue(0))
        is: Progressing
        says: some of its pods are not ready
      # The status has the lowest version among the pods.
      - {when: "status.version != self.spec.version", is: Progressing, says: some pods run another version, detail: status.version}
      # Early versions give Logstash no health.
      - {when: "has(status.health) ? status.health == 'green' : status.availableNodes == status.expectedNodes", is: Healthy}
  Agent: *application
  ApmServer: *application
  Beat: *application
  ElasticMapsServer: *application
  EnterpriseSearch: *application
  Logstash: *application
