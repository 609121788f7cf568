# Follows github.com/cilium/cilium: pkg/k8s/apis/cilium.io/v2/cnp_types.go. Older versions have no Valid condition.
kinds:
  CiliumNetworkPolicy: &policy {stateless: true, noStatus: true, health: [conditions: [Valid]]}
  CiliumClusterwideNetworkPolicy: *policy
