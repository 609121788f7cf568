# Follows github.com/kyverno/kyverno: config/crds/policies.kyverno.io and pkg/controllers/policystatus.
kinds:
  ValidatingPolicy: &policy
    stateless: true
    health: &health
      - {when: status.conditionStatus.ready, is: Healthy}
      - when: status.conditionStatus.condition('RBACPermissionsGranted') == 'False'
        is: Degraded
        says: Kyverno lacks permissions for it
        detail: status.conditionStatus.why('RBACPermissionsGranted')
  NamespacedValidatingPolicy: *policy
  ImageValidatingPolicy: *policy
  NamespacedImageValidatingPolicy: *policy
  # The rest are not stateless, since they change, make or delete other objects.
  MutatingPolicy: {health: *health}
  NamespacedMutatingPolicy: {health: *health}
  GeneratingPolicy: {health: *health}
  NamespacedGeneratingPolicy: {health: *health}
  DeletingPolicy: {noStatus: true}
  NamespacedDeletingPolicy: {noStatus: true}
  PolicyException: {stateless: true, noStatus: true}
