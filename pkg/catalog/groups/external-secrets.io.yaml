# Follows github.com/external-secrets/external-secrets: apis/externalsecrets and pkg/controllers.
kinds:
  ExternalSecret:
    stateless: true
    health:
      # Conditions carry no generation, but syncedResourceVersion starts with it. One that syncs only once ignores later changes.
      - when: >-
          status.condition('Ready') == 'True' && !status.syncedResourceVersion.startsWith(string(self.metadata.generation) + '-') &&
          self.spec.?refreshPolicy.orValue('') != 'CreatedOnce' &&
          (self.spec.?refreshPolicy.orValue('') == 'OnChange' || !self.spec.?refreshInterval.orValue('1h').matches('^[0hms]+$'))
        is: Progressing
        says: the change is not synced yet
      # Ready is True even so.
      - when: status.reason('Ready') in ['SecretMissing', 'ResourceMissing']
        is: Progressing
        says: the target that it merges into does not exist
      - conditions: [Ready]
  # Not stateless, since deleting it can delete the provider's copy, and another cluster would push its own Secret over that.
  PushSecret:
    health:
      - when: status.condition('Ready') == 'True' && !status.syncedResourceVersion.startsWith(string(self.metadata.generation) + '-')
        is: Progressing
        says: the change is not pushed yet
      - conditions: [Ready]
  # Its status says that an ExternalSecret was made in each namespace, and not whether those have synced.
  ClusterExternalSecret:
    stateless: true
    health: &perNamespace
      - when: size(status.failedNamespaces) > 0
        is: Degraded
        says: it failed in some namespaces
        detail: status.failedNamespaces.map(n, n['namespace']).join(', ')
      # Older versions have a condition for each outcome, with the latest one last.
      - when: status.conditions[size(status.conditions) - 1].type in ['NotReady', 'PartiallyReady']
        is: Degraded
        says: it is not ready in every namespace
      - conditions: [Ready]
  ClusterPushSecret: {health: *perNamespace}
  SecretStore: &store {stateless: true, health: [conditions: [Ready]]}
  ClusterSecretStore: *store
