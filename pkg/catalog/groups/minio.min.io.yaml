# Follows github.com/minio/operator: pkg/apis/minio.min.io/v2/types.go and pkg/controller.
kinds:
  Tenant:
    health:
      - when: status.currentState.matches('^(Provisioning|Waiting|Updating|Restarting)')
        is: Progressing
        says: it is not ready yet
        detail: status.currentState
      # Any other state is the text of an error.
      - {when: "!(status.currentState in ['', 'Initialized'])", is: Degraded, says: the operator reports a fault, detail: status.currentState}
      - {when: "status.healthStatus == 'red'", is: Degraded, says: it cannot serve writes, detail: status.healthMessage}
      - {when: "status.healthStatus == 'yellow'", is: Degraded, says: some of its servers or drives are out, detail: status.healthMessage}
      # Operators that report healthStatus write it before Initialized. Older ones have no such field.
      - {when: "status.currentState == 'Initialized'", is: Healthy}
