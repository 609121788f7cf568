# For `promtool test rules`. The first fleet is healthy and must raise nothing; in the second, each alert fires.
rule_files: [alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'nave_resources{kind="App", state="stalled"}', values: 0x60}
      - {series: 'nave_resources{kind="WorkflowRun", state="stalled"}', values: 3x60}
      - {series: 'nave_cluster_state{cluster="eu", state="ready"}', values: 1x60}
      - {series: 'nave_cluster_free{cluster="eu", resource="cpu"}', values: 10x60}
      - {series: 'nave_cluster_allocatable{cluster="eu", resource="cpu"}', values: 100x60}
      - {series: 'nave_rollouts_total{phase="Complete"}', values: 0+1x60}
      - {series: 'nave_failovers_total{kind="App"}', values: 4x60}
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
      - {series: 'nave_rollouts_total{phase="RolledBack"}', values: 0x55 1x5}
      - {series: 'nave_failovers_total{kind="App"}', values: 0x55 1x5}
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
          - {labels: '{alertname="NaveResourcesStalled"}', value: 1}
          - {labels: '{alertname="NaveRolloutFailed"}', value: 1}
          - {labels: '{alertname="NaveFailover"}', value: 1}
          - {labels: '{alertname="NavePropagationSlow"}', value: 1}
          - {labels: '{alertname="NavePoolExhausted"}', value: 1}
      - expr: count by (alertname) (ALERTS{alertstate="firing", alertname="NaveHubDown"})
        eval_time: 80m
        exp_samples: [{labels: '{alertname="NaveHubDown"}', value: 1}]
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
