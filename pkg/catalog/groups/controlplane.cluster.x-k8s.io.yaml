# Follows github.com/kubernetes-sigs/cluster-api: api/controlplane/kubeadm/{v1beta1,v1beta2} and
# docs/book/src/developer/providers/contracts/control-plane.md.
kinds:
  KubeadmControlPlane:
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
      - when: >-
          status.?replicas.orValue(0) != self.spec.replicas || status.?readyReplicas.orValue(0) < self.spec.replicas ||
          status.?upToDateReplicas.or(status.?updatedReplicas).orValue(0) < self.spec.replicas
        is: Progressing
        says: not all of its machines are updated and ready
        detail: status.why('Ready') + status.why('MachinesReady')
      - when: status.condition('EtcdClusterHealthy') == 'False' || status.condition('ControlPlaneComponentsHealthy') == 'False'
        is: Degraded
        says: etcd or another of its components is not healthy
        detail: "status.why(status.condition('EtcdClusterHealthy') == 'False' ? 'EtcdClusterHealthy' : 'ControlPlaneComponentsHealthy')"
      - {when: "!has(status.conditions) && status.ready", is: Healthy}
      - conditions: [Available]
  KubeadmControlPlaneTemplate: {stateless: true, noStatus: true}
  # Each provider names its own kinds, so these rules follow the contract that all of them keep.
  "*":
    health:
      - {when: "self.kind.endsWith('Template')", is: Healthy}
      - *failed
      - *paused
      - *fault
      - when: status.condition('Ready') == 'False' || status.condition('Available') == 'False'
        is: Progressing
        says: it is not ready yet
        detail: "status.why(status.condition('Ready') == 'False' ? 'Ready' : 'Available')"
      - when: status.conditions.exists(c, c.type.matches('(Updating|RollingOut)$') && c.status == 'True')
        is: Progressing
        says: it is being updated
      - {when: "status.ready || (!has(status.ready) && status.initialization.controlPlaneInitialized)", is: Healthy}
