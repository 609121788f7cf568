- {kind: Service, case: ready, want: Healthy, status: {observedGeneration: 1, conditions: [{type: Ready, status: "True"}]}}
- {kind: Configuration, case: ready, want: Healthy, status: {observedGeneration: 1, conditions: [{type: Ready, status: "True"}]}}
- {kind: Route, case: ready, want: Healthy, status: {observedGeneration: 1, conditions: [{type: Ready, status: "True"}]}}
- {kind: DomainMapping, case: ready, want: Healthy, status: {observedGeneration: 1, conditions: [{type: Ready, status: "True"}]}}
- {kind: Service, case: starting, want: Progressing, status: {conditions: [{type: Ready, status: Unknown}]}}
- {kind: Configuration, case: starting, want: Progressing, status: {conditions: [{type: Ready, status: Unknown}]}}
- {kind: Route, case: starting, want: Progressing, status: {conditions: [{type: Ready, status: Unknown}]}}
- {kind: DomainMapping, case: starting, want: Progressing, status: {conditions: [{type: Ready, status: Unknown}]}}
- {kind: Service, case: the new revision failed, want: Degraded, message: RevisionFailed,
   status: {conditions: [{type: RoutesReady, status: "True"}, {type: Ready, status: "False", reason: RevisionFailed}]}}
