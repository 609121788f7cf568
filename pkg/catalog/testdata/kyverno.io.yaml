- {kind: Policy, case: ready, want: Healthy, status: {conditions: [{type: Ready, status: "True", reason: Succeeded}]}}
- {kind: ClusterPolicy, case: ready, want: Healthy, status: {conditions: [{type: Ready, status: "True", reason: Succeeded}]}}
- {kind: Policy, case: not in force yet, want: Progressing, message: webhook,
   status: {conditions: [{type: Ready, status: "False", reason: Failed}]}}
- {kind: ClusterPolicy, case: "an older release, ready", want: Healthy, status: {ready: true}}
- {kind: ClusterPolicy, case: "an older release, not ready", want: Progressing, status: {ready: false}}
