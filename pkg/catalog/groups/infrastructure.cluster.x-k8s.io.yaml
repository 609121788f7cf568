# Follows github.com/kubernetes-sigs/cluster-api: docs/book/src/developer/providers/contracts/infra-{cluster,machine}.md.
kinds:
  # Each provider names its own kinds, so these rules follow the contract that all of them keep.
  "*":
    health:
      - {when: "self.kind.endsWith('Template')", is: Healthy}
      - when: has(status.failureReason) || has(status.failureMessage) || status.phase == 'Failed'
        is: Failed
        says: its controller has given up
        detail: status.?failureMessage.orValue(status.?failureReason.orValue(''))
      - {when: "status.condition('Paused') == 'True' || self.spec.paused", is: Paused, says: its reconciliation is paused}
      # Before v1beta2 a condition has a severity, and ordinary scaling or waiting may be a Warning too.
      - when: >-
          status.conditions.exists(c, c.type == 'Ready' && c.status == 'False' &&
          (c.severity == 'Error' || (c.severity == 'Warning' && !c.reason.matches('^(Scaling|Waiting|RollingUpdate|NodeProvisioning)'))))
        is: Degraded
        says: it is not ready
        detail: status.why('Ready')
      - {when: "status.condition('Ready') == 'False'", is: Progressing, says: it is not ready yet, detail: "status.why('Ready')"}
      - {when: "status.ready || status.initialization.provisioned || status.condition('Ready') == 'True'", is: Healthy}
      # These only hold settings, and most providers give them no status.
      - {when: "self.kind.matches('(Identity|FailureDomain)$') && !has(status.ready)", is: Healthy}
