- {kind: CiliumNetworkPolicy, case: valid, want: Healthy, status: {conditions: [{type: Valid, status: "True"}]}}
- {kind: CiliumClusterwideNetworkPolicy, case: no status, want: Healthy}
- {kind: CiliumNetworkPolicy, case: invalid, want: Degraded, message: bad port,
   status: {conditions: [{type: Valid, status: "False", message: bad port}]}}
- {kind: CiliumClusterwideNetworkPolicy, case: invalid, want: Degraded, message: bad port,
   status: {conditions: [{type: Valid, status: "False", message: bad port}]}}
