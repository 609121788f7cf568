- {kind: ExampleMachineTemplate, case: no status, want: Healthy}
- {kind: ExampleClusterIdentity, case: no status, want: Healthy}
- {kind: ExampleCluster, case: not seen, want: Progressing}
- {kind: ExampleCluster, case: ready in v1beta1, want: Healthy, status: {ready: true}}
- {kind: ExampleCluster, case: ready in v1beta2, want: Healthy, status: {initialization: {provisioned: true}}}
- kind: ExampleCluster
  case: being made
  want: Progressing
  status: {ready: false, conditions: [{type: Ready, status: "False", reason: Creating, severity: Info}]}
- kind: ExampleCluster
  case: an error after it was ready
  want: Degraded
  status: {ready: true, conditions: [{type: Ready, status: "False", reason: NetworkFailed, severity: Error}]}
- {kind: ExampleCluster, case: paused, want: Paused, message: paused, status: {conditions: [{type: Paused, status: "True"}]}}
- {kind: ExampleMachine, case: failed, want: Failed, message: terminated, status: {failureMessage: terminated}}
