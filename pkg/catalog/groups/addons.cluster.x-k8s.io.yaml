# Follows github.com/kubernetes-sigs/cluster-api: api/addons and core/reconcilers/clusterresourceset.
kinds:
  ClusterResourceSet:
    health:
      - conditions: [ResourcesApplied]
      # A set that selects no cluster has nothing to apply, and its condition is absent or left as it was.
      - {when: "has(status.observedGeneration) && status.condition('ResourcesApplied') == ''", is: Healthy}
  ClusterResourceSetBinding: {noStatus: true}
