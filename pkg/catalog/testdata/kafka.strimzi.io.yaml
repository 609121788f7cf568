- kind: Kafka
  case: 'ready, with a warning'
  want: Healthy
  status: {conditions: [{type: Warning, status: "True"}, {type: Ready, status: "True"}]}
- {kind: Kafka, case: first start, want: Progressing, status: {conditions: [{type: NotReady, status: "True", reason: Creating}]}}
- {kind: Kafka, case: paused, want: Paused, message: paused, status: {conditions: [{type: ReconciliationPaused, status: "True"}]}}
- {kind: KafkaConnect, case: ready, want: Healthy, status: {conditions: [{type: Ready, status: "True"}]}}
- {kind: KafkaMirrorMaker, case: ready, want: Healthy, status: {conditions: [{type: Ready, status: "True"}]}}
- {kind: KafkaUser, case: ready, want: Healthy, status: {conditions: [{type: Ready, status: "True"}]}}
- {kind: KafkaBridge, case: ready, want: Healthy, status: {conditions: [{type: Ready, status: "True"}]}}
- {kind: KafkaTopic, case: ready, want: Healthy, status: {conditions: [{type: Ready, status: "True"}]}}
- {kind: KafkaMirrorMaker2, case: ready, want: Healthy, status: {conditions: [{type: Ready, status: "True"}]}}
- {kind: KafkaRebalance, case: ready, want: Healthy, status: {conditions: [{type: Ready, status: "True"}]}}
- {kind: Kafka, case: not ready, want: Degraded, message: late, status: {conditions: [{type: NotReady, status: "True", message: late}]}}
- kind: KafkaConnect
  case: not ready
  want: Degraded
  message: late
  status: {conditions: [{type: NotReady, status: "True", message: late}]}
- kind: KafkaMirrorMaker
  case: not ready
  want: Degraded
  message: late
  status: {conditions: [{type: NotReady, status: "True", message: late}]}
- {kind: KafkaUser, case: not ready, want: Degraded, message: late, status: {conditions: [{type: NotReady, status: "True", message: late}]}}
- kind: KafkaBridge
  case: not ready
  want: Degraded
  message: late
  status: {conditions: [{type: NotReady, status: "True", message: late}]}
- kind: KafkaTopic
  case: refused
  want: Degraded
  message: too few brokers
  status: {conditions: [{type: Ready, status: "False", reason: KafkaError, message: too few brokers}]}
- {kind: KafkaTopic, case: not managed, want: Healthy, status: {conditions: [{type: Unmanaged, status: "True"}]}}
- kind: KafkaConnector
  case: running
  want: Healthy
  status: {conditions: [{type: Ready, status: "True"}], connectorStatus: {connector: {state: RUNNING}, tasks: [{state: RUNNING}]}}
- kind: KafkaConnector
  case: a task failed
  want: Degraded
  status: {conditions: [{type: Ready, status: "True"}], connectorStatus: {connector: {state: RUNNING}, tasks: [{state: FAILED}]}}
- kind: KafkaConnector
  case: unassigned
  want: Progressing
  status: {conditions: [{type: Ready, status: "True"}], connectorStatus: {connector: {state: UNASSIGNED}, tasks: []}}
- kind: KafkaMirrorMaker2
  case: a task failed
  want: Degraded
  status: {conditions: [{type: Ready, status: "True"}], connectors: [{connector: {state: RUNNING}, tasks: [{state: FAILED}]}]}
- kind: KafkaNodePool
  case: its nodes have IDs
  want: Healthy
  spec: {replicas: 2}
  status: {observedGeneration: 1, replicas: 2, nodeIds: [0, 1]}
- {kind: KafkaNodePool, case: no Kafka uses it, want: Progressing, spec: {replicas: 2}}
- {kind: KafkaRebalance, case: a template, want: Healthy, annotations: {strimzi.io/rebalance-template: "true"}}
- kind: KafkaRebalance
  case: not approved
  want: Paused
  message: approval
  status: {conditions: [{type: ProposalReady, status: "True"}]}
