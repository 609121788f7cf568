# Follows github.com/projectcontour/contour: apis/projectcontour and internal/status.
kinds:
  HTTPProxy:
    stateless: true
    health:
      # Only the condition has a generation, and only currentStatus is in every version.
      - {when: "self.status.condition('Valid') != status.condition('Valid')", is: Progressing, says: Contour has not seen the change yet}
      - {when: "status.currentStatus == 'valid'", is: Healthy}
      - {when: "status.currentStatus == 'orphaned'", is: Degraded, says: no root HTTPProxy includes it}
      - when: status.currentStatus == 'invalid'
        is: Degraded
        says: it is invalid
        detail: status.?conditions[?0].?errors[?0].?message.orValue(status.description)
  ExtensionService: {stateless: true, health: [conditions: [Valid]]}
  TLSCertificateDelegation: {stateless: true, noStatus: true}
