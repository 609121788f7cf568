# Follows github.com/kubernetes/ingress-gce: pkg/apis/frontendconfig.
kinds:
  FrontendConfig: {stateless: true, noStatus: true}
