# Managed resources. Follows github.com/crossplane/crossplane-runtime: pkg/reconciler/managed/reconciler.go; and
# github.com/crossplane/upjet: pkg/resource/conditions.go and pkg/controller. crossplane.io.yaml has the same rules.
subgroups: true
kinds:
  "*":
    health:
      - {when: "status.reason('Synced') == 'ReconcilePaused'", is: Paused, says: its reconciliation is paused}
      - {when: "status.condition('Synced') == 'False'", is: Degraded, says: it could not be synced, detail: "status.why('Synced')"}
      # Providers made with Upjet work in the background, where Synced may not show how that went.
      - {when: "status.reason('AsyncOperation') == 'Ongoing'", is: Progressing, says: the provider is changing it}
      - when: status.condition('LastAsyncOperation') == 'False'
        is: Degraded
        says: the provider's last change failed
        detail: status.why('LastAsyncOperation')
      - {when: "status.reason('Ready') in ['Creating', 'Deleting']", is: Progressing, says: it is not ready, detail: "status.why('Ready')"}
      # Providers set Ready without a generation, so only Synced can show that the status is behind.
      - {when: "status.condition('Synced') != self.status.condition('Synced')", is: Progressing, says: the change is not synced yet}
      - conditions: [Ready]
  ProviderConfig: &configuration {stateless: true, noStatus: true}
  ClusterProviderConfig: *configuration
  StoreConfig: *configuration
  ProviderConfigUsage: {noStatus: true}
