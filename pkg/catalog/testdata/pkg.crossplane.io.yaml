- kind: Provider
  case: installed
  want: Healthy
  status: {conditions: [{type: Installed, status: "True"}, {type: Healthy, status: "True"}]}
- kind: Configuration
  case: installed
  want: Healthy
  status: {conditions: [{type: Installed, status: "True"}, {type: Healthy, status: "True"}]}
- kind: Function
  case: installed
  want: Healthy
  status: {conditions: [{type: Installed, status: "True"}, {type: Healthy, status: "True"}]}
- kind: Provider
  case: unhealthy
  want: Degraded
  status: {conditions: [{type: Installed, status: "True"}, {type: Healthy, status: "False"}]}
- kind: Configuration
  case: unhealthy
  want: Degraded
  status: {conditions: [{type: Installed, status: "True"}, {type: Healthy, status: "False"}]}
- kind: Function
  case: unhealthy
  want: Degraded
  status: {conditions: [{type: Installed, status: "True"}, {type: Healthy, status: "False"}]}
- kind: Provider
  case: paused
  want: Paused
  message: paused
  status: {conditions: [{type: Synced, status: "False", reason: ReconcilePaused}]}
- kind: Provider
  case: unpacking
  want: Progressing
  status: {conditions: [{type: Installed, status: "False", reason: UnpackingPackage, message: Waiting for unpack to complete}]}
- kind: Provider
  case: no such package
  want: Degraded
  message: not found
  status: {conditions: [{type: Installed, status: "False", reason: UnpackingPackage, message: not found}]}
- kind: Provider
  case: an upgrade is not seen
  want: Progressing
  spec: {package: "p:v2"}
  status: {currentIdentifier: "p:v1", conditions: [{type: Installed, status: "True"}, {type: Healthy, status: "True"}]}
- kind: Provider
  case: its revision has not reported
  want: Progressing
  message: starting
  status:
    conditions: [{type: Installed, status: "True"}, {type: Healthy, status: "False", message: 'Package runtime health is "Unknown"'}]
