# Follows github.com/open-policy-agent/gatekeeper: apis/status. Each template adds a kind, and each pod an entry to byPod.
kinds:
  # Violations are faults of other objects.
  "*":
    stateless: true
    health:
      - when: status.byPod.exists(p, p.observedGeneration == self.metadata.generation && size(p.errors) > 0)
        is: Degraded
        says: Gatekeeper cannot load it
        detail: status.byPod.filter(p, has(p.errors))[0].errors[0].message
      - {when: "size(status.byPod) > 0 && status.byPod.all(p, p.observedGeneration == self.metadata.generation && p.enforced)", is: Healthy}
