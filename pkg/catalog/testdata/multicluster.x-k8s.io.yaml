- {kind: ServiceExport, case: no status, want: Healthy}
- {kind: ServiceExport, case: exported with a conflict, want: Healthy,
   status: {conditions: [{type: Valid, status: "True"}, {type: Ready, status: "True"}, {type: Conflict, status: "True"}]}}
- {kind: ServiceExport, case: no Service, want: Degraded, message: NoService,
   status: {conditions: [{type: Valid, status: "False", reason: NoService}]}}
- {kind: ServiceExport, case: pending, want: Progressing,
   status: {conditions: [{type: Valid, status: "True"}, {type: Ready, status: "False", reason: Pending}]}}
- {kind: ServiceExport, case: failed, want: Degraded,
   status: {conditions: [{type: Valid, status: "True"}, {type: Ready, status: "False", reason: Failed}]}}
