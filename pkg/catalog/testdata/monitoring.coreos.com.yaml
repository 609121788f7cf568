- kind: Prometheus
  case: available
  want: Healthy
  status: {conditions: [{type: Available, status: "True"}, {type: Reconciled, status: "True"}]}
- kind: PrometheusAgent
  case: available
  want: Healthy
  status: {conditions: [{type: Available, status: "True"}, {type: Reconciled, status: "True"}]}
- kind: Alertmanager
  case: available
  want: Healthy
  status: {conditions: [{type: Available, status: "True"}, {type: Reconciled, status: "True"}]}
- kind: ThanosRuler
  case: available
  want: Healthy
  status: {conditions: [{type: Available, status: "True"}, {type: Reconciled, status: "True"}]}
- {kind: Prometheus, case: no pod is ready, want: Degraded, status: {conditions: [{type: Available, status: "False", reason: NoPodReady}]}}
- kind: PrometheusAgent
  case: no pod is ready
  want: Degraded
  status: {conditions: [{type: Available, status: "False", reason: NoPodReady}]}
- kind: Alertmanager
  case: no pod is ready
  want: Degraded
  status: {conditions: [{type: Available, status: "False", reason: NoPodReady}]}
- {kind: ThanosRuler, case: no pod is ready, want: Degraded, status: {conditions: [{type: Available, status: "False", reason: NoPodReady}]}}
- kind: Prometheus
  case: paused
  want: Paused
  message: paused
  spec: {paused: true}
  status: {conditions: [{type: Available, status: "True"}, {type: Reconciled, status: "True"}]}
- kind: Prometheus
  case: bad configuration
  want: Degraded
  message: no secret
  status: {conditions: [{type: Available, status: "True"}, {type: Reconciled, status: "False", message: no secret}]}
- kind: Prometheus
  case: just made
  want: Progressing
  status: {conditions: [{type: Available, status: "False", reason: StatefulSetNotFound}, {type: Reconciled, status: "True"}]}
- kind: Prometheus
  case: old pods remain
  want: Progressing
  message: updated
  spec: {}
  status: {replicas: 2, updatedReplicas: 1, conditions: [{type: Available, status: "True"}, {type: Reconciled, status: "True"}]}
- kind: Prometheus
  case: a pod is lost
  want: Degraded
  status: {replicas: 2, updatedReplicas: 2, conditions: [{type: Available, status: Degraded}, {type: Reconciled, status: "True"}]}
- kind: Prometheus
  case: the conditions are behind
  want: Progressing
  message: not seen
  generation: 2
  status:
    conditions: [{type: Available, status: "True", observedGeneration: 1}, {type: Reconciled, status: "True", observedGeneration: 1}]
- kind: PrometheusAgent
  case: a DaemonSet
  want: Healthy
  spec: {mode: DaemonSet}
  status: {conditions: [{type: Available, status: "False", reason: StatefulSetNotFound}, {type: Reconciled, status: "True"}]}
- {kind: ServiceMonitor, case: no status, want: Healthy}
- {kind: PodMonitor, case: no status, want: Healthy}
- {kind: Probe, case: no status, want: Healthy}
- {kind: PrometheusRule, case: no status, want: Healthy}
- {kind: ScrapeConfig, case: no status, want: Healthy}
- {kind: AlertmanagerConfig, case: no status, want: Healthy}
- {kind: ServiceMonitor, case: accepted, want: Healthy, status: {bindings: [{conditions: [{type: Accepted, status: "True"}]}]}}
- kind: ServiceMonitor
  case: rejected
  want: Degraded
  message: bad
  status: {bindings: [{conditions: [{type: Accepted, status: "False", message: bad}]}]}
- kind: PodMonitor
  case: rejected
  want: Degraded
  message: bad
  status: {bindings: [{conditions: [{type: Accepted, status: "False", message: bad}]}]}
- kind: Probe
  case: rejected
  want: Degraded
  message: bad
  status: {bindings: [{conditions: [{type: Accepted, status: "False", message: bad}]}]}
- kind: PrometheusRule
  case: rejected
  want: Degraded
  message: bad
  status: {bindings: [{conditions: [{type: Accepted, status: "False", message: bad}]}]}
- kind: ScrapeConfig
  case: rejected
  want: Degraded
  message: bad
  status: {bindings: [{conditions: [{type: Accepted, status: "False", message: bad}]}]}
- kind: AlertmanagerConfig
  case: rejected
  want: Degraded
  message: bad
  status: {bindings: [{conditions: [{type: Accepted, status: "False", message: bad}]}]}
