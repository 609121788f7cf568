# Follows github.com/strimzi/strimzi-kafka-operator: StatusUtils.java, the assembly operators in cluster-operator, and the topic
# operator's KubernetesHandler.java. Most faults are NotReady=True; the topic operator writes Ready=False.
kinds:
  Kafka: &common
    health:
      - &paused {when: "status.condition('ReconciliationPaused') == 'True'", is: Paused, says: its reconciliation is paused}
      - {when: "status.reason('NotReady') == 'Creating'", is: Progressing, says: it is being deployed}
      - &notReady {when: "status.condition('NotReady') == 'True'", is: Degraded, says: it is not ready, detail: "status.why('NotReady')"}
      - &ready {conditions: [Ready]}
  KafkaConnect: *common
  KafkaMirrorMaker: *common
  KafkaUser: *common
  KafkaBridge: {<<: *common, stateless: true}
  KafkaTopic:
    health:
      - {when: "status.condition('Unmanaged') == 'True'", is: Healthy}
      - *paused
      - *notReady
      - *ready
  # For these two, Ready can be True beside a failed task.
  KafkaConnector:
    health:
      - *paused
      - *notReady
      - when: status.connectorStatus.connector.state == 'FAILED' || status.connectorStatus.tasks.exists(t, t.state == 'FAILED')
        is: Degraded
        says: the connector or one of its tasks has failed
      - {when: "status.connectorStatus.connector.state in ['UNASSIGNED', 'RESTARTING']", is: Progressing, says: no worker runs it yet}
      - *ready
  KafkaMirrorMaker2:
    health:
      - *paused
      - *notReady
      - when: status.connectors.exists(c, c.connector.state == 'FAILED' || c.tasks.exists(t, t.state == 'FAILED'))
        is: Degraded
        says: a connector or one of its tasks has failed
      - *ready
  # A pool says only that its nodes have IDs. Its Kafka says whether they run.
  KafkaNodePool:
    health:
      - {when: "has(status.observedGeneration) && status.?replicas.orValue(0) == self.spec.replicas", is: Healthy}
  KafkaRebalance:
    health:
      # The operator only copies a template, and never runs it.
      - {when: "self.metadata.annotations['strimzi.io/rebalance-template'] == 'true'", is: Healthy}
      - *paused
      - *notReady
      - {when: "status.condition('ProposalReady') == 'True'", is: Paused, says: its proposal is waiting for approval}
      - *ready
