# Follows github.com/kubeflow/spark-operator: api/v1beta2 and internal/controller.
kinds:
  SparkApplication:
    health:
      - {when: "status.applicationState.state == 'COMPLETED'", is: Healthy}
      - {when: "status.applicationState.state == 'SUSPENDED' && self.spec.suspend", is: Healthy}
      - when: status.applicationState.state == 'FAILED'
        is: Failed
        says: the application has failed
        detail: status.applicationState.errorMessage
      # From these the operator goes on to another attempt, or to FAILED.
      - when: status.applicationState.state in ['SUBMISSION_FAILED', 'FAILING']
        is: Degraded
        says: an attempt has failed
        detail: status.applicationState.errorMessage
      # Nothing in the object tells a stream from a batch, and a stream never completes.
      - when: >-
          status.applicationState.state == 'RUNNING' &&
          (status.executorState.exists(pod, status.executorState[pod] == 'RUNNING') || self.spec.dynamicAllocation.enabled ||
          self.spec.sparkConf['spark.dynamicAllocation.enabled'] == 'true')
        is: Healthy
      - when: status.applicationState.state == 'RUNNING'
        is: Progressing
        says: its driver is running, and has no executor yet
      - {when: has(status.applicationState.state), is: Progressing, says: it has not completed, detail: status.applicationState.state}
  ScheduledSparkApplication:
    health:
      - {when: "status.scheduleState == 'FailedValidation'", is: Failed, says: the operator refuses its schedule, detail: status.reason}
      # The operator writes no status for one that is suspended.
      - {when: "status.scheduleState == 'Scheduled' || self.spec.suspend", is: Healthy}
