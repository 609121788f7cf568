- {kind: ClusterResourceSet, case: applied, want: Healthy, status: {conditions: [{type: ResourcesApplied, status: "True"}]}}
- {kind: ClusterResourceSet, case: it selects no cluster, want: Healthy, status: {observedGeneration: 1}}
- kind: ClusterResourceSet
  case: not applied
  want: Degraded
  message: WrongSecretType
  status: {conditions: [{type: ResourcesApplied, status: "False", reason: WrongSecretType}]}
