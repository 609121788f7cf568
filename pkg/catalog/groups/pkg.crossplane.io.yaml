# Follows github.com/crossplane/crossplane: apis/pkg/v1/conditions.go and internal/controller/pkg/manager/reconciler.go.
kinds:
  # Deleting a Provider or a Configuration deletes the CRDs that it brought, and so their objects.
  Provider: &package
    health:
      - {when: "status.reason('Synced') == 'ReconcilePaused'", is: Paused, says: its reconciliation is paused}
      # The reason is the same while it unpacks and after an error, so the message decides.
      - when: status.reason('Installed') == 'UnpackingPackage' && !status.why('Installed').matches('^(UnpackingPackage$|Waiting)')
        is: Degraded
        says: its package could not be unpacked
        detail: status.why('Installed')
      - {when: "status.condition('Installed') == 'False'", is: Progressing, says: it is not active yet, detail: "status.why('Installed')"}
      - {when: "status.currentIdentifier != self.spec['package']", is: Progressing, says: another package is still installed}
      # A revision that has not reported yet makes Healthy False.
      - {when: "status.why('Healthy').contains('health is \"Unknown\"')", is: Progressing, says: its revision is starting}
      - conditions: [Installed, Healthy]
  Configuration: *package
  Function: {<<: *package, stateless: true}
  ControllerConfig: &configuration {stateless: true, noStatus: true}
  DeploymentRuntimeConfig: *configuration
  ImageConfig: *configuration
