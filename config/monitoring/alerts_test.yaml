# For `promtool test rules`. The first fleet is healthy and must raise nothing; in the next two, each alert fires.
rule_files: [alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'nave_resources{kind="App", state="stalled"}', values: 0x60}
      - {series: 'nave_attention{state="stalled", kind="App", namespace="shop", name="web"}', values: _x50 1x10}
      - {series: 'nave_attention{state="awaiting_approval", kind="App", namespace="shop", name="pay"}', values: _x10 1x50}
      - {series: 'nave_attention{state="cannot_deliver", kind="Notifier", namespace="shop", name="chat"}', values: _x50 1x10}
      - {series: 'nave_cluster_state{cluster="eu", state="ready"}', values: 1x60}
      - {series: 'nave_cluster_free{cluster="eu", resource="cpu"}', values: 10x60}
      - {series: 'nave_cluster_allocatable{cluster="eu", resource="cpu"}', values: 100x60}
      - {series: 'nave_attention{state="rollout_failed", kind="App", namespace="shop", name="web"}', values: 1x30 stale}
      - {series: 'nave_attention{state="failed_over", kind="App", namespace="shop", name="web"}', values: 1x30 stale}
      - {series: 'nave_propagation_seconds_bucket{le="15"}', values: 0+9x60}
      - {series: 'nave_propagation_seconds_bucket{le="+Inf"}', values: 0+9x60}
      - {series: 'nave_pool_waiting{namespace="shop"}', values: 0x55 1x5}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 60m, exp_samples: []}
  - interval: 1m
    input_series:
      - {series: 'nave_resources{kind="App", state="stalled"}', values: 2x60}
      - {series: 'nave_cluster_state{cluster="eu", state="silent"}', values: 1x60}
      - {series: 'nave_cluster_free{cluster="eu", resource="cpu"}', values: 1x60}
      - {series: 'nave_cluster_allocatable{cluster="eu", resource="cpu"}', values: 100x60}
      - {series: 'nave_propagation_seconds_bucket{le="15"}', values: 0+1x60}
      - {series: 'nave_propagation_seconds_bucket{le="60"}', values: 0+9x60}
      - {series: 'nave_propagation_seconds_bucket{le="+Inf"}', values: 0+9x60}
      - {series: 'nave_pool_waiting{namespace="shop"}', values: 1x60}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 60m
        exp_samples:
          - {labels: '{alertname="NaveMostClustersSilent"}', value: 1}
          - {labels: '{alertname="NaveClusterNotReady"}', value: 1}
          - {labels: '{alertname="NaveClusterNearlyFull"}', value: 1}
          - {labels: '{alertname="NavePropagationSlow"}', value: 1}
          - {labels: '{alertname="NavePoolExhausted"}', value: 1}
      - expr: count by (alertname) (ALERTS{alertstate="firing", alertname="NaveHubDown"})
        eval_time: 80m
        exp_samples: [{labels: '{alertname="NaveHubDown"}', value: 1}]
  # Each alert about a resource names it, once, even while two replicas of the hub export it.
  - interval: 1m
    input_series:
      - {series: 'nave_attention{state="stalled", kind="App", namespace="shop", name="web", instance="a"}', values: 1x70}
      - {series: 'nave_attention{state="stalled", kind="App", namespace="shop", name="web", instance="b"}', values: 1x70}
      - {series: 'nave_attention{state="stalled", kind="ClusterBundle", name="dns"}', values: 1x70}
      - {series: 'nave_attention{state="rollout_failed", kind="Bundle", namespace="shop", name="orders"}', values: _x69 1x1}
      - {series: 'nave_attention{state="failed_over", kind="App", namespace="shop", name="cart"}', values: _x69 1x1}
      - {series: 'nave_attention{state="awaiting_approval", kind="App", namespace="shop", name="pay"}', values: 1x70}
      - {series: 'nave_attention{state="cannot_deliver", kind="Notifier", namespace="shop", name="chat"}', values: 1x70}
    alert_rule_test:
      - alertname: NaveResourcesStalled
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: warning, kind: App, namespace: shop, name: web}
            exp_annotations:
              summary: The App shop/web cannot go on until somebody acts.
              description: "`nave status app/web -n shop` has the cause."
          - exp_labels: {severity: warning, kind: ClusterBundle, name: dns}
            exp_annotations:
              summary: The ClusterBundle dns cannot go on until somebody acts.
              description: "`nave status clusterbundle/dns` has the cause."
      - alertname: NaveRolloutFailed
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: warning, kind: Bundle, namespace: shop, name: orders}
            exp_annotations:
              summary: The rollout of the Bundle shop/orders has failed.
              description: "`nave rollout status bundle/orders -n shop` names the cluster and the cause."
      - alertname: NaveFailover
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: info, kind: App, namespace: shop, name: cart}
            exp_annotations:
              summary: The App shop/cart has moved off a cluster that was not Ready.
              description: "The old copy may run until its cluster returns. See `nave status app/cart -n shop`."
      - alertname: NaveApprovalWaiting
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: warning, kind: App, namespace: shop, name: pay}
            exp_annotations:
              summary: The App shop/pay has waited for an approval for over an hour.
              description: "`nave status app/pay -n shop` says what waits, and `nave rollout approve` lets it go on."
      - alertname: NaveNotifierFailing
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: warning, kind: Notifier, namespace: shop, name: chat}
            exp_annotations:
              summary: The Notifier shop/chat cannot deliver its events.
              description: "`kubectl get notifier chat -n shop` has the cause."
  # The chargeback query of docs/monitoring.md: 2 cores for ten hours, seen by two replicas at once, and 1 core for five.
  - interval: 5m
    input_series:
      - {series: 'nave_reserved_cpu_cores{cluster="eu", namespace="shop", instance="a"}', values: 2x119 stale}
      - {series: 'nave_reserved_cpu_cores{cluster="eu", namespace="shop", instance="b"}', values: 2x119 stale}
      - {series: 'nave_reserved_cpu_cores{cluster="us", namespace="shop", instance="a"}', values: 1x59 stale}
    promql_expr_test:
      - expr: sum by (namespace) (sum_over_time(max by (cluster, namespace) (nave_reserved_cpu_cores)[30d:5m])) / 12
        eval_time: 11h
        exp_samples: [{labels: '{namespace="shop"}', value: 25}]
