# Follows github.com/istio/api: operator/v1alpha1/operator.proto, as it was before the in-cluster operator was retired.
kinds:
  IstioOperator:
    health:
      # The status is an enum, which may be written as its name or its number.
      - {when: "string(status.status) in ['HEALTHY', '3']", is: Healthy}
      - {when: "string(status.status) in ['ERROR', '4']", is: Degraded, says: a component has an error, detail: status.message}
      - {when: "string(status.status) in ['ACTION_REQUIRED', '5']", is: Degraded, says: it needs someone to act, detail: status.message}
