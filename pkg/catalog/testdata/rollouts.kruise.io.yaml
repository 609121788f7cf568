- kind: Rollout
  case: at rest after a cancelled release
  want: Healthy
  status: {phase: Healthy, conditions: [{type: Succeeded, status: "False"}]}
- kind: Rollout
  case: waiting for approval
  want: Paused
  message: paused
  status: {phase: Progressing, canaryStatus: {currentStepState: StepPaused}}
- {kind: Rollout, case: no workload, want: Progressing, message: Not Found, status: {phase: Initial, message: Workload Not Found}}
