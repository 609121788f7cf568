- {kind: Bundle, case: synced, want: Healthy, status: {conditions: [{type: Synced, status: "True", observedGeneration: 1}]}}
- {kind: Bundle, case: Secret targets are off, want: Degraded,
   status: {conditions: [{type: Synced, status: "False", reason: SecretTargetsDisabled}]}}
