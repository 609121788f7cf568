- {kind: ScaledObject, case: idle, want: Healthy,
   status: {conditions: [{type: Ready, status: "True"}, {type: Active, status: "False"}, {type: Fallback, status: Unknown}]}}
- {kind: ScaledJob, case: idle, want: Healthy,
   status: {conditions: [{type: Ready, status: "True"}, {type: Active, status: "False"}, {type: Fallback, status: Unknown}]}}
- {kind: ScaledObject, case: its triggers fail, want: Degraded,
   status: {conditions: [{type: Ready, status: "False", reason: TriggerError}]}}
- {kind: ScaledJob, case: its triggers fail, want: Degraded, status: {conditions: [{type: Ready, status: "False", reason: TriggerError}]}}
- {kind: ScaledObject, case: new, want: Progressing,
   status: {conditions: [{type: Ready, status: Unknown}, {type: Paused, status: "False"}]}}
- {kind: ScaledObject, case: paused, want: Healthy, note: is paused,
   status: {conditions: [{type: Ready, status: "True"}, {type: Paused, status: "True"}, {type: HPAActive, status: "False"}]}}
- {kind: ScaledObject, case: one trigger fails, want: Degraded, message: some triggers,
   status: {conditions: [{type: Ready, status: Unknown, reason: PartialTriggerError}]}}
- {kind: ScaledObject, case: falling back, want: Degraded, message: fallback,
   status: {conditions: [{type: Ready, status: "True"}, {type: Fallback, status: "True"}]}}
- {kind: ScaledObject, case: no metrics, want: Degraded, message: FailedGetExternalMetric,
   status: {conditions: [{type: Ready, status: "True"}, {type: HPAActive, status: "False", reason: FailedGetExternalMetric}]}}
