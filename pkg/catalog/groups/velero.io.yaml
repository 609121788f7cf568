# Follows github.com/vmware-tanzu/velero: pkg/apis/velero/v1/schedule_types.go and pkg/controller/schedule_controller.go.
kinds:
  # Not stateless, since it may own its backups, and elsewhere it would back up another cluster.
  Schedule:
    health:
      - when: status.phase == 'FailedValidation'
        is: Failed
        says: Velero refuses it
        detail: status.validationErrors.join('; ')
      # One that is paused has nothing to wait for.
      - {when: "status.phase == 'Enabled' || self.spec.paused", is: Healthy}
