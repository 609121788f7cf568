- {kind: Route, case: admitted, want: Healthy, status: {ingress: [{conditions: [{type: Admitted, status: "True"}]}]}}
- {kind: Route, case: no router has it, want: Progressing, status: {ingress: []}}
- {kind: Route, case: one router of two refuses, want: Degraded, message: HostAlreadyClaimed,
   status: {ingress: [{conditions: [{type: Admitted, status: "True"}]},
     {conditions: [{type: Admitted, status: "False", reason: HostAlreadyClaimed}]}]}}
