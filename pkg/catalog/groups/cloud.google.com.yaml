# Follows github.com/kubernetes/ingress-gce: pkg/apis/backendconfig.
kinds:
  BackendConfig: {stateless: true, noStatus: true}
