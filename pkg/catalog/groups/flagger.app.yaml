# Follows github.com/fluxcd/flagger: pkg/apis/flagger/v1beta1/status.go and pkg/canary/status.go.
kinds:
  Canary:
    stateless: true
    health:
      - {when: "status.phase in ['Initialized', 'Succeeded']", is: Healthy}
      # Not Failed: the mending change is to the target, so this phase outlasts it for a while with no sign of being outdated.
      - {when: "status.phase == 'Failed'", is: Degraded, says: the new version was rolled back, detail: "status.why('Promoted')"}
      - {when: "status.phase in ['Waiting', 'WaitingPromotion']", is: Paused, says: it is waiting for approval}
      - {when: "has(status.phase)", is: Progressing, says: the new version is not promoted yet, detail: status.phase}
  MetricTemplate: {stateless: true, noStatus: true}
  AlertProvider: {stateless: true, noStatus: true}
