# Follows github.com/cert-manager/cert-manager: pkg/apis/certmanager/v1, pkg/controller/certificates and pkg/issuer.
kinds:
  Certificate:
    stateless: true
    health:
      # A failure is retried with a backoff. One before the renewal was due leaves a good certificate, and is not retried until then.
      - when: >-
          status.condition('Issuing') == 'False' && status.reason('Issuing') != 'Issued' &&
          (status.condition('Ready') != 'True' || status.lastFailureTime >= status.renewalTime)
        is: Degraded
        says: the last attempt to issue it failed
        detail: status.why('Issuing')
      - {when: "status.reason('Ready') == 'Expired'", is: Degraded, says: it has expired, detail: "status.why('Ready')"}
      - when: >-
          status.condition('Ready') == 'False' &&
          (status.condition('Issuing') == 'True' || status.reason('Ready') in ['DoesNotExist', 'RequestChanged', 'InProgress', 'Pending'])
        is: Progressing
        says: it is being issued
        detail: status.why('Ready')
      - conditions: [Ready]
  # Not stateless, since the signed certificate is kept only in its status.
  CertificateRequest:
    health:
      - {when: "status.condition('Denied') == 'True'", is: Failed, says: it was denied, detail: "status.why('Denied')"}
      - {when: "status.condition('InvalidRequest') == 'True'", is: Failed, says: it is invalid, detail: "status.why('InvalidRequest')"}
      - {when: "status.reason('Ready') in ['Failed', 'Denied']", is: Failed, says: it will not be signed, detail: "status.why('Ready')"}
      - {when: "status.reason('Ready') == 'Pending'", is: Progressing, says: it is not signed yet, detail: "status.why('Ready')"}
      - conditions: [Ready]
  Issuer: &issuer {stateless: true, health: [conditions: [Ready]]}
  ClusterIssuer: *issuer
