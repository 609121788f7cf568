- kind: Bucket
  case: available
  want: Healthy
  group: s3.aws.upbound.io
  status: {conditions: [{type: Ready, status: "True"}, {type: Synced, status: "True"}]}
- kind: Bucket
  case: being made
  want: Progressing
  status: {conditions: [{type: Ready, status: "False", reason: Creating}, {type: Synced, status: "True"}]}
- kind: Bucket
  case: unavailable
  want: Degraded
  status: {conditions: [{type: Ready, status: "False", reason: Unavailable}, {type: Synced, status: "True"}]}
- kind: Bucket
  case: a change is refused
  want: Degraded
  message: denied
  status: {conditions: [{type: Ready, status: "True"}, {type: Synced, status: "False", reason: ReconcileError, message: denied}]}
- kind: Bucket
  case: a change is not seen
  want: Progressing
  generation: 2
  status: {conditions: [{type: Ready, status: "True"}, {type: Synced, status: "True", observedGeneration: 1}]}
- kind: Bucket
  case: paused
  want: Paused
  message: paused
  status: {conditions: [{type: Ready, status: "True"}, {type: Synced, status: "False", reason: ReconcilePaused}]}
- kind: Bucket
  case: a change is under way
  want: Progressing
  status:
    conditions: [{type: Ready, status: "True"}, {type: Synced, status: "True"}, {type: AsyncOperation, status: "False", reason: Ongoing}]
- kind: Bucket
  case: a change failed
  want: Degraded
  message: denied
  status:
    conditions:
      - {type: Ready, status: "True"}
      - {type: Synced, status: "True"}
      - {type: LastAsyncOperation, status: "False", message: denied}
- {kind: ProviderConfig, case: unused, want: Healthy, group: aws.upbound.io}
- {kind: ProviderConfig, case: in use, want: Healthy, group: aws.upbound.io, status: {users: 2}}
