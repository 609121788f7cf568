- {kind: ServiceExport, case: no status, want: Healthy}
- {kind: ServiceExport, case: exported with a conflict, want: Healthy, note: differs,
   status: {conditions: [{type: Valid, status: "True"}, {type: Ready, status: "True"}, {type: Conflict, status: "True"}]}}
- {kind: ServiceExport, case: no Service, want: Degraded, message: NoService,
   status: {conditions: [{type: Valid, status: "False", reason: NoService}]}}
- {kind: ServiceExport, case: pending, want: Progressing,
   status: {conditions: [{type: Valid, status: "True"}, {type: Ready, status: "False", reason: Pending}]}}
- {kind: ServiceExport, case: failed, want: Degraded,
   status: {conditions: [{type: Valid, status: "True"}, {type: Ready, status: "False", reason: Failed}]}}
- {kind: ServiceExport, case: on a cluster that is not exposed, want: Healthy, note: has no spec.network,
   status: {conditions: [{type: Valid, status: "True"}, {type: Ready, status: "False", reason: NotExposed}]}}
- {kind: ServiceExport, case: an App's that is new, want: Progressing, labels: {nave.dev/component: api}}
