# Follows github.com/apache/flink-kubernetes-operator: CommonStatus.java and its enums in flink-kubernetes-operator-api, and
# ReconciliationUtils.java. The rules read the fields that lifecycleState is made from, since early versions lack it.
kinds:
  FlinkDeployment: &job
    health:
      - when: status.reconciliationStatus.state == 'ROLLED_BACK'
        is: Failed
        says: the operator has gone back to the last stable spec
        detail: &error status.?error.orValue(status.?reconciliationStatus.?error.orValue(''))
      - when: >-
          status.jobStatus.state == 'FAILED' && status.?reconciliationStatus.?state.orValue('DEPLOYED') == 'DEPLOYED' &&
          self.spec.?job.?state.orValue('') != 'suspended' &&
          string(self.spec.?flinkConfiguration[?'kubernetes.operator.job.restart.failed'].orValue('')) != 'true'
        is: Failed
        says: the job has failed
        detail: *error
      # An error may outlast its cause, so it does not count against a job that is known to run the present spec.
      - when: >-
          status.lifecycleState == 'FAILED' || status.jobManagerDeploymentStatus == 'ERROR' ||
          status.reconciliationStatus.state == 'ROLLING_BACK' || status.reconciliationStatus.success == false ||
          (status.error != '' && !(has(status.observedGeneration) && status.?jobStatus.?state.orValue('') == 'RUNNING'))
        is: Degraded
        says: the operator reports a fault
        detail: *error
      - {when: "status.reconciliationStatus.state == 'UPGRADING'", is: Progressing, says: it is being deployed}
      - when: >-
          self.spec.job.state == 'suspended' &&
          (status.lifecycleState == 'SUSPENDED' || status.jobStatus.state.matches('(?i)^(suspended|finished|canceled)$'))
        is: Healthy
      - when: self.spec.job.state == 'suspended' || status.lifecycleState == 'SUSPENDED'
        is: Progressing
        says: the job is being suspended or resumed
      - when: status.jobStatus.state in ['FAILING', 'FAILED', 'RESTARTING', 'CANCELED']
        is: Degraded
        says: the job is not running
        detail: status.jobStatus.state
      # The operator removes the JobManager of a finished job after a while.
      - {when: "status.jobStatus.state == 'FINISHED'", is: Healthy}
      - when: status.jobManagerDeploymentStatus != 'READY'
        is: Progressing
        says: its JobManager is not ready
        detail: status.jobManagerDeploymentStatus
      # A session cluster has no job of its own.
      - {when: "status.jobStatus.state == 'RUNNING' || (!has(self.spec.job) && status.jobManagerDeploymentStatus == 'READY')", is: Healthy}
    notes: [{when: "self.spec.job.state == 'suspended'", says: is suspended}]
  FlinkSessionJob: *job
