# Follows github.com/kedacore/keda: apis/keda/v1alpha1, controllers/keda and pkg/scaling/executor.
kinds:
  # Active is False whenever there is no work, which is no fault.
  ScaledObject: &scaled
    stateless: true
    health:
      # A pause stops the loop that would refresh the other conditions.
      - {when: "status.condition('Paused') == 'True' && status.condition('Ready') == 'True'", is: Healthy}
      - {when: "status.reason('Ready') == 'PartialTriggerError'", is: Degraded, says: some triggers fail, detail: "status.why('Ready')"}
      - {when: "status.condition('Fallback') == 'True'", is: Degraded, says: a trigger fails and its fallback is in use}
      - {when: "status.condition('HPAActive') == 'False'", is: Degraded, says: its autoscaler is stuck, detail: "status.why('HPAActive')"}
      - conditions: [Ready]
  ScaledJob: *scaled
  TriggerAuthentication: {stateless: true, noStatus: true}
  ClusterTriggerAuthentication: {stateless: true, noStatus: true}
