- {kind: Elasticsearch, case: green, want: Healthy, group: elasticsearch.k8s.elastic.co, status: {phase: Ready, health: green}}
- {kind: Elasticsearch, case: first start, want: Progressing, status: {phase: ApplyingChanges, health: unknown}}
- {kind: Elasticsearch, case: invalid, want: Failed, status: {phase: Invalid, health: unknown}}
- {kind: Elasticsearch, case: red, want: Degraded, message: red, status: {phase: Ready, health: red}}
- {kind: Elasticsearch, case: stalled, want: Degraded, message: shut down, status: {phase: Stalled, health: green}}
- {kind: Elasticsearch, case: yellow in a rolling restart, want: Progressing, status: {phase: ApplyingChanges, health: yellow}}
- kind: Elasticsearch
  case: yellow on one node
  want: Healthy
  spec: {nodeSets: [{count: 1}]}
  status: {phase: Ready, health: yellow, availableNodes: 1}
- kind: Elasticsearch
  case: yellow with a node lost
  want: Degraded
  spec: {nodeSets: [{count: 3}, {count: 3}]}
  status: {phase: Ready, health: yellow, availableNodes: 5}
- {kind: Kibana, case: green, want: Healthy, spec: {count: 1}, status: {health: green, count: 1, availableNodes: 1}}
- {kind: ApmServer, case: green, want: Healthy, spec: {count: 1}, status: {health: green, count: 1, availableNodes: 1}}
- {kind: ElasticMapsServer, case: green, want: Healthy, spec: {count: 1}, status: {health: green, count: 1, availableNodes: 1}}
- {kind: EnterpriseSearch, case: green, want: Healthy, spec: {count: 1}, status: {health: green, count: 1, availableNodes: 1}}
- {kind: Agent, case: green, want: Healthy, spec: {}, status: {health: green, expectedNodes: 2, availableNodes: 2}}
- {kind: Beat, case: green, want: Healthy, spec: {}, status: {health: green, expectedNodes: 2, availableNodes: 2}}
- {kind: Logstash, case: green, want: Healthy, spec: {}, status: {health: green, expectedNodes: 2, availableNodes: 2}}
- {kind: Kibana, case: red, want: Degraded, status: {health: red}}
- {kind: ApmServer, case: red, want: Degraded, status: {health: red}}
- {kind: ElasticMapsServer, case: red, want: Degraded, status: {health: red}}
- {kind: EnterpriseSearch, case: red, want: Degraded, status: {health: red}}
- {kind: Agent, case: red, want: Degraded, status: {health: red}}
- {kind: Beat, case: red, want: Degraded, status: {health: red}}
- {kind: Logstash, case: red, want: Degraded, status: {health: red}}
- {kind: Kibana, case: a bad reference, want: Degraded, message: connect, status: {health: green, elasticsearchAssociationStatus: Failed}}
- {kind: Kibana, case: waiting for Elasticsearch, want: Progressing, message: waiting, status: {health: red, associationStatus: Pending}}
- {kind: Kibana, case: a new pod is not ready, want: Progressing, spec: {count: 1}, status: {health: green, count: 2, availableNodes: 1}}
- kind: Kibana
  case: an old version runs
  want: Progressing
  message: 8.1.0
  spec: {count: 1, version: 8.2.0}
  status: {health: green, availableNodes: 1, version: 8.1.0}
- {kind: Beat, case: yellow, want: Progressing, spec: {}, status: {health: yellow, expectedNodes: 3, availableNodes: 2}}
- kind: Logstash
  case: 'an early release, without a health'
  want: Healthy
  spec: {count: 1}
  status: {expectedNodes: 1, availableNodes: 1}
- {kind: Logstash, case: scaled to zero, want: Healthy, spec: {count: 0}, status: {health: red}}
