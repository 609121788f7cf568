- {kind: RequiredLabels, case: in force, want: Healthy, status: {totalViolations: 3, byPod: [{observedGeneration: 1, enforced: true}]}}
- {kind: RequiredLabels, case: in force before the change, want: Progressing, generation: 2,
   status: {byPod: [{observedGeneration: 1, enforced: true}]}}
- {kind: RequiredLabels, case: refused, want: Degraded, message: bad match,
   status: {byPod: [{observedGeneration: 1, errors: [{message: bad match}]}]}}
