- {kind: HTTPProxy, case: valid, want: Healthy,
   status: {currentStatus: valid, conditions: [{type: Valid, status: "True", observedGeneration: 1}]}}
- {kind: HTTPProxy, case: the default status, want: Progressing, status: {currentStatus: NotReconciled}}
- {kind: HTTPProxy, case: valid before the change, want: Progressing, message: not seen, generation: 2,
   status: {currentStatus: valid, conditions: [{type: Valid, status: "True", observedGeneration: 1}]}}
- {kind: HTTPProxy, case: orphaned, want: Degraded, message: no root, status: {currentStatus: orphaned}}
- {kind: HTTPProxy, case: invalid, want: Degraded, message: no Secret,
   status: {currentStatus: invalid, description: see errors,
     conditions: [{type: Valid, status: "False", errors: [{message: no Secret}]}]}}
- {kind: HTTPProxy, case: "invalid, in an older release", want: Degraded, message: no Secret,
   status: {currentStatus: invalid, description: no Secret}}
- {kind: ExtensionService, case: valid, want: Healthy, status: {conditions: [{type: Valid, status: "True"}]}}
- {kind: ExtensionService, case: invalid, want: Degraded, status: {conditions: [{type: Valid, status: "False"}]}}
