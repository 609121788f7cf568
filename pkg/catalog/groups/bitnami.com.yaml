# Follows github.com/bitnami-labs/sealed-secrets: pkg/controller/controller.go.
kinds:
  # It can be unsealed only where the controller has the key, and is Degraded elsewhere.
  SealedSecret: {stateless: true, health: [conditions: [Synced]]}
