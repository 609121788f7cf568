# Follows github.com/projectcalico/api: pkg/apis/projectcalico/v3. This covers crd.projectcalico.org too.
subgroups: true
kinds:
  NetworkPolicy: &policy {stateless: true, noStatus: true}
  GlobalNetworkPolicy: *policy
  StagedNetworkPolicy: *policy
  StagedGlobalNetworkPolicy: *policy
  StagedKubernetesNetworkPolicy: *policy
  NetworkSet: *policy
  GlobalNetworkSet: *policy
  Tier: *policy
