# Follows github.com/crossplane/crossplane: apis/apiextensions and internal/controller/{apiextensions,protection}.
kinds:
  CompositeResourceDefinition:
    health:
      - when: status.condition('Established') == 'True' && has(self.spec.claimNames) && status.condition('Offered') != 'True'
        is: Progressing
        says: its claim is not offered yet
      - conditions: [Established]
  # Not stateless, since it owns the earlier revisions that composite resources may be pinned to.
  Composition: {noStatus: true}
  CompositionRevision: {noStatus: true}
  EnvironmentConfig: {stateless: true, noStatus: true}
  ManagedResourceActivationPolicy: {health: [{conditions: [Healthy]}]}
  Usage: {health: [{conditions: [Ready]}]}
