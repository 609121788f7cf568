# Follows github.com/prometheus-operator/prometheus-operator: pkg/apis/monitoring/v1/types.go and pkg/operator/statefulset_reporter.go.
kinds:
  Prometheus: &server
    health:
      - {when: self.spec.paused, is: Paused, says: its reconciliation is paused}
      - when: status.condition('Reconciled') == 'False'
        is: Degraded
        says: the operator could not reconcile it
        detail: status.why('Reconciled')
      # The operator looks only for StatefulSets, so Available says nothing of an agent that runs as a DaemonSet.
      - {when: "self.spec.mode == 'DaemonSet' && status.condition('Reconciled') == 'True'", is: Healthy}
      - {when: "status.reason('Available') == 'StatefulSetNotFound'", is: Progressing, says: its StatefulSet does not exist yet}
      # Available counts the pods of any revision.
      - when: >-
          status.condition('Available') in ['True', 'Degraded'] && status.updatedReplicas < status.replicas &&
          self.spec.?updateStrategy.?type.orValue('') != 'OnDelete'
        is: Progressing
        says: its pods are being updated
        detail: status.why('Available')
      - when: status.condition('Available') == 'Degraded'
        is: Degraded
        says: some of its pods are not ready
        detail: status.why('Available')
      - conditions: [Available, Reconciled]
  PrometheusAgent: *server
  Alertmanager: *server
  ThanosRuler: *server
  # These get a status only behind a feature gate, with one binding for each server that selects them.
  ServiceMonitor: &configuration
    stateless: true
    noStatus: true
    health:
      - when: status.bindings.exists(b, b.condition('Accepted') == 'False')
        is: Degraded
        says: a server that selects it has rejected it
        detail: status.bindings.filter(b, b.condition('Accepted') == 'False')[0].why('Accepted')
  PodMonitor: *configuration
  Probe: *configuration
  PrometheusRule: *configuration
  ScrapeConfig: *configuration
  AlertmanagerConfig: *configuration
