# Follows github.com/open-policy-agent/gatekeeper: apis/status and pkg/controller. Each of its pods adds an entry to byPod.
subgroups: true
kinds:
  ConstraintTemplate:
    stateless: true
    health:
      - &refused
        when: status.byPod.exists(p, p.observedGeneration == self.metadata.generation && size(p.errors) > 0)
        is: Degraded
        says: Gatekeeper cannot load it
        detail: status.byPod.filter(p, has(p.errors))[0].errors[0].message
      - when: status.created && size(status.byPod) > 0 && status.byPod.all(p, p.observedGeneration == self.metadata.generation)
        is: Healthy
  Assign: &mutator
    stateless: true
    health:
      - *refused
      - {when: "size(status.byPod) > 0 && status.byPod.all(p, p.observedGeneration == self.metadata.generation && p.enforced)", is: Healthy}
  AssignImage: *mutator
  AssignMetadata: *mutator
  ModifySet: *mutator
  # Older versions give these no status.
  Config: &settings {stateless: true, noStatus: true, health: [*refused]}
  ExpansionTemplate: *settings
  Provider: *settings
  SyncSet: {stateless: true, noStatus: true}
