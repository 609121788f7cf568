- {kind: Canary, case: first set up, want: Healthy, status: {phase: Initialized}}
- {kind: Canary, case: promoted, want: Healthy, status: {phase: Succeeded}}
- {kind: Canary, case: rolled back, want: Degraded, message: rolled back,
   status: {phase: Failed, conditions: [{type: Promoted, status: "False", reason: Failed}]}}
- {kind: Canary, case: at a gate, want: Paused, message: approval, status: {phase: WaitingPromotion}}
- {kind: Canary, case: promoting, want: Progressing, message: Finalising, status: {phase: Finalising}}
