# Follows github.com/open-telemetry/opentelemetry-operator: internal/status/collector and apis.
kinds:
  OpenTelemetryCollector:
    stateless: true
    health:
      # Ready=True says only that the operator made the workload.
      - {when: "status.condition('Ready') == 'False'", is: Degraded, says: the operator reports a fault, detail: "status.why('Ready')"}
      # A sidecar has no pods of its own, and some versions do not count a DaemonSet's.
      - when: self.spec.mode in ['sidecar', 'daemonset'] && has(status.version) && !status.?scale.?statusReplicas.hasValue()
        is: Healthy
      # The form is "ready/all".
      - when: >-
          [status.scale.statusReplicas.split('/')].all(n, n[0] == n[1] &&
          (n[1] != '0' || self.spec.replicas == 0 || self.spec.mode in ['sidecar', 'daemonset']))
        is: Healthy
      - when: has(status.scale.statusReplicas)
        is: Progressing
        says: not all of its pods are ready
        detail: status.scale.statusReplicas
  Instrumentation: {stateless: true, noStatus: true}
  OpAMPBridge: {stateless: true}
  TargetAllocator: {stateless: true}
