# Follows github.com/istio/api: meta/v1alpha1/status.proto and analysis/v1alpha1/message.proto; and istio/istio: pkg/config/analysis.
# This covers the networking, security, telemetry and extensions groups. Istio writes messages only if its analysis is turned on.
subgroups: true
kinds:
  "*":
    stateless: true
    noStatus: true
    health:
      # The level is an enum, which may be written as its name or its number.
      - when: status.validationMessages.exists(m, string(m.level).upperAscii() in ['ERROR', '3'])
        is: Degraded
        says: Istio's analysis finds an error
        detail: >-
          status.validationMessages.filter(m, string(m.level).upperAscii() in ['ERROR', '3'])
          .map(m, m.?type.?code.orValue(m.?code.orValue(''))).join(', ')
