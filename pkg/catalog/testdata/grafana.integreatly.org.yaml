- {kind: Grafana, case: complete, want: Healthy, status: {stage: complete, stageStatus: success}}
- kind: Grafana
  case: a change is not seen
  want: Progressing
  generation: 2
  status: {stage: complete, stageStatus: success, conditions: [{type: GrafanaReady, status: "True", observedGeneration: 1}]}
- {kind: Grafana, case: a stage failed, want: Degraded, message: denied, status: {stage: ingress, stageStatus: failed, lastMessage: denied}}
- {kind: Grafana, case: suspended, want: Paused, message: suspended, spec: {suspend: true}}
- {kind: GrafanaDashboard, case: applied, want: Healthy, status: {conditions: [{type: DashboardSynchronized, status: "True"}]}}
- kind: GrafanaDashboard
  case: a change is not seen
  want: Progressing
  generation: 2
  status: {hash: abc, conditions: [{type: DashboardSynchronized, status: "True", observedGeneration: 1}]}
- kind: GrafanaDashboard
  case: bad JSON
  want: Degraded
  message: bad JSON
  status: {conditions: [{type: InvalidSpec, status: "True", message: bad JSON}]}
- kind: GrafanaDashboard
  case: no Grafana
  want: Degraded
  message: instanceSelector
  status: {conditions: [{type: NoMatchingInstance, status: "True"}]}
- kind: GrafanaDashboard
  case: suspended
  want: Paused
  message: suspended
  status: {conditions: [{type: Suspended, status: "True"}]}
- {kind: GrafanaDatasource, case: applied by an early release, want: Healthy, status: {hash: abc}}
- {kind: GrafanaDatasource, case: refused in an early release, want: Degraded, message: denied, status: {hash: abc, lastMessage: denied}}
- {kind: GrafanaFolder, case: applied, want: Healthy, status: {conditions: [{type: FolderSynchronized, status: "True"}]}}
- kind: GrafanaFolder
  case: refused
  want: Degraded
  message: denied
  status: {conditions: [{type: FolderSynchronized, status: "False", message: denied}]}
