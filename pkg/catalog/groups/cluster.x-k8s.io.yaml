# Follows github.com/kubernetes-sigs/cluster-api: api/core/{v1beta1,v1beta2} and core/reconcilers.
# Up to v1beta1 the summary is the condition Ready. From v1beta2 it is Available, for all but a Machine.
kinds:
  Cluster:
    health:
      - &failed
        when: has(status.failureReason) || has(status.failureMessage) || status.phase == 'Failed'
        is: Failed
        says: its controller has given up
        detail: status.?failureMessage.orValue(status.?failureReason.orValue(''))
      - &paused {when: "status.condition('Paused') == 'True' || self.spec.paused", is: Paused, says: its reconciliation is paused}
      # Before v1beta2 a condition has a severity, and ordinary scaling or waiting may be a Warning too.
      - &fault
        when: >-
          status.conditions.exists(c, c.type == 'Ready' && c.status == 'False' &&
          (c.severity == 'Error' || (c.severity == 'Warning' && !c.reason.matches('^(Scaling|Waiting|RollingUpdate|NodeProvisioning)'))))
        is: Degraded
        says: it is not ready
        detail: status.why('Ready')
      - when: status.reason('TopologyReconciled').endsWith('ReconcileFailed')
        is: Degraded
        says: its topology could not be applied
        detail: status.why('TopologyReconciled')
      - when: >-
          status.initialization.controlPlaneInitialized && status.condition('ScalingUp') != 'True' &&
          status.condition('ControlPlaneAvailable') == 'False'
        is: Degraded
        says: its control plane is not available
        detail: status.why('ControlPlaneAvailable')
      # An upgrade is deferred only on request.
      - when: >-
          status.condition('RollingOut') == 'True' ||
          (status.condition('TopologyReconciled') == 'False' && !status.reason('TopologyReconciled').endsWith('Deferred'))
        is: Progressing
        says: a change is rolling out
        detail: "status.why(status.condition('RollingOut') == 'True' ? 'RollingOut' : 'TopologyReconciled')"
      - when: >-
          status.phase == 'Provisioned' && status.condition('ControlPlaneInitialized') != 'False' &&
          (status.condition('Available') == 'True' || status.condition('Ready') == 'True' ||
          (!has(status.conditions) && status.infrastructureReady && status.controlPlaneReady))
        is: Healthy
      - &waiting
        when: status.size() > 0
        is: Progressing
        says: it is not ready yet
        detail: >-
          ['Ready', 'Available', 'MachinesReady'].filter(c, status.condition(c) == 'False').map(c, status.why(c))[?0]
          .orValue(status.?phase.orValue(''))
  Machine:
    health:
      - *failed
      - *paused
      - *fault
      - when: status.phase == 'Running' && (status.condition('NodeHealthy') == 'False' || status.condition('NodeReady') == 'False')
        is: Degraded
        says: its node is not healthy
        detail: status.why('NodeHealthy')
      - {when: "status.phase == 'Running' && (status.condition('Ready') == 'True' || !has(status.conditions))", is: Healthy}
      - *waiting
  MachineSet:
    health:
      - *failed
      - *paused
      - *fault
      - when: >-
          has(status.observedGeneration) && status.?replicas.orValue(0) == self.spec.replicas &&
          status.?availableReplicas.orValue(0) >= self.spec.replicas
        is: Healthy
      - *waiting
  MachineDeployment:
    health:
      - *failed
      - *paused
      - *fault
      # The phase is Running throughout a rollout, so the counts decide.
      - when: >-
          has(status.observedGeneration) && status.?replicas.orValue(0) == self.spec.replicas &&
          status.?availableReplicas.orValue(0) >= self.spec.replicas && !status.?phase.orValue('').startsWith('Scaling') &&
          status.?upToDateReplicas.or(status.?updatedReplicas).orValue(0) >= self.spec.replicas
        is: Healthy
      - *waiting
  MachinePool:
    health:
      - *failed
      - *paused
      - *fault
      # The phase is Running only with as many ready nodes as the spec asks for.
      - when: status.phase == 'Running' && ['Ready', 'Available', 'InfrastructureReady'].all(c, status.condition(c) != 'False')
        is: Healthy
      - *waiting
  # A check that may replace machines is doing its work. Their owners report the ones that are unhealthy.
  MachineHealthCheck:
    health:
      - *paused
      - conditions: [RemediationAllowed]
      - {when: "!has(status.conditions) && status.currentHealthy == status.expectedMachines", is: Healthy}
  ClusterClass:
    health:
      - *paused
      - when: status.condition('VariablesReady') == 'False' || status.condition('VariablesReconciled') == 'False'
        is: Degraded
        says: its variables could not be resolved
        detail: status.why('VariablesReady') + status.why('VariablesReconciled')
      # This is written only after a reconciliation without errors.
      - {when: has(status.observedGeneration), is: Healthy}
  MachineDrainRule: {stateless: true, noStatus: true}
