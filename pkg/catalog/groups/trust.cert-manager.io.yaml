# Follows github.com/cert-manager/trust-manager: pkg/bundle/bundle.go.
kinds:
  Bundle: {stateless: true, health: [conditions: [Synced]]}
