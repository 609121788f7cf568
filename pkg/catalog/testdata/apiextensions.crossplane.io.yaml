- kind: CompositeResourceDefinition
  case: 'established, without a claim'
  want: Healthy
  spec: {}
  status: {conditions: [{type: Established, status: "True"}]}
- kind: CompositeResourceDefinition
  case: its claim is not offered
  want: Progressing
  spec: {claimNames: {kind: Database}}
  status: {conditions: [{type: Established, status: "True"}]}
- {kind: Composition, case: no status, want: Healthy}
- {kind: ManagedResourceActivationPolicy, case: running, want: Healthy, status: {conditions: [{type: Healthy, status: "True"}]}}
- {kind: ManagedResourceActivationPolicy, case: errors, want: Degraded, status: {conditions: [{type: Healthy, status: "False"}]}}
- {kind: Usage, case: in force, want: Healthy, status: {conditions: [{type: Ready, status: "True"}]}}
- {kind: Usage, case: not seen, want: Progressing}
