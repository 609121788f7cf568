# Prometheus alert rules for the hub. With the Prometheus operator, this is the spec of a PrometheusRule.
groups:
  - name: nave
    rules:
      - alert: NaveHubDown
        expr: absent(nave_resources)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No nave hub leads, or none is scraped.
          description: Work keeps running on the spokes, but nothing new is placed and nothing fails over. Run `nave doctor`.
      - alert: NaveMostClustersSilent
        expr: count(nave_cluster_state{state="silent"}) > count(nave_cluster_state{state!="joining"}) / 2
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The hub hears from fewer than half of its clusters.
          description: The fault is probably in the hub's own network, so no failover starts.
      - alert: NaveClusterNotReady
        expr: max by (cluster) (nave_cluster_state{state!="ready"})
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The cluster {{ $labels.cluster }} is not Ready.
          description: "`kubectl describe spoke {{ $labels.cluster }}` has the cause."
      - alert: NaveClusterNearlyFull
        expr: max by (cluster, resource) (nave_cluster_free / nave_cluster_allocatable) < 0.05
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The cluster {{ $labels.cluster }} has under 5% of its {{ $labels.resource }} left.
          description: New replicas will go elsewhere, or wait.
      # A ClusterBundle has no namespace.
      - alert: NaveResourcesStalled
        expr: max by (kind, namespace, name) (nave_attention{state="stalled"})
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.kind }} {{ with $labels.namespace }}{{ . }}/{{ end }}{{ $labels.name }} cannot go on until somebody acts.
          description: "`nave status {{ $labels.kind | toLower }}/{{ $labels.name }}{{ with $labels.namespace }} -n {{ . }}{{ end }}` has the cause."
      - alert: NaveRolloutFailed
        expr: max by (kind, namespace, name) (nave_attention{state="rollout_failed"})
        labels: {severity: warning}
        annotations:
          summary: The rollout of the {{ $labels.kind }} {{ with $labels.namespace }}{{ . }}/{{ end }}{{ $labels.name }} has failed.
          description: "`nave rollout status {{ $labels.kind | toLower }}/{{ $labels.name }}{{ with $labels.namespace }} -n {{ . }}{{ end }}` names the cluster and the cause."
      - alert: NaveFailover
        expr: max by (kind, namespace, name) (nave_attention{state="failed_over"})
        labels: {severity: info}
        annotations:
          summary: The {{ $labels.kind }} {{ with $labels.namespace }}{{ . }}/{{ end }}{{ $labels.name }} has moved off a cluster that was not Ready.
          description: "The old copy may run until its cluster returns. See `nave status {{ $labels.kind | toLower }}/{{ $labels.name }}{{ with $labels.namespace }} -n {{ . }}{{ end }}`."
      - alert: NaveApprovalWaiting
        expr: max by (kind, namespace, name) (nave_attention{state="awaiting_approval"})
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.kind }} {{ with $labels.namespace }}{{ . }}/{{ end }}{{ $labels.name }} has waited for an approval for over an hour.
          description: "`nave status {{ $labels.kind | toLower }}/{{ $labels.name }}{{ with $labels.namespace }} -n {{ . }}{{ end }}` says what waits, and `nave rollout approve` lets it go on."
      - alert: NaveNotifierFailing
        expr: max by (kind, namespace, name) (nave_attention{state="cannot_deliver"})
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The Notifier {{ $labels.namespace }}/{{ $labels.name }} cannot deliver its events.
          description: "`kubectl get notifier {{ $labels.name }} -n {{ $labels.namespace }}` has the cause."
      - alert: NavePropagationSlow
        expr: histogram_quantile(0.9, sum by (le) (rate(nave_propagation_seconds_bucket[10m]))) > 15
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: One in ten orders takes over 15 s to be answered.
          description: Look at the latency of the hub's API server, and at the agents' logs.
      - alert: NavePoolExhausted
        expr: max by (namespace) (nave_pool_waiting) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Claims in the namespace {{ $labels.namespace }} have been queueing for workers.
          description: Raise the pool's maxWorkers, or place it on more clusters.
