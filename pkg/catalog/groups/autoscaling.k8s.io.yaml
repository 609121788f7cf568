# Follows github.com/kubernetes/autoscaler: vertical-pod-autoscaler/pkg/apis/autoscaling.k8s.io/v1/types.go.
kinds:
  # A recommendation needs pods that have run for a while, and the workload does not need one, so it is not awaited.
  VerticalPodAutoscaler:
    stateless: true
    noStatus: true
    health:
      - when: status.condition('ConfigUnsupported') == 'True'
        is: Degraded
        says: its settings are not supported
        detail: status.why('ConfigUnsupported')
