- {kind: SealedSecret, case: unsealed, want: Healthy, status: {observedGeneration: 1, conditions: [{type: Synced, status: "True"}]}}
- {kind: SealedSecret, case: sealed for another cluster, want: Degraded, message: no key,
   status: {observedGeneration: 1, conditions: [{type: Synced, status: "False", message: no key could decrypt it}]}}
