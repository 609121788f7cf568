- {kind: ExternalSecret, case: synced, want: Healthy, spec: {},
   status: {syncedResourceVersion: 1-ab, conditions: [{type: Ready, status: "True"}]}}
- {kind: ExternalSecret, case: changed since, want: Progressing, message: not synced, generation: 2, spec: {refreshInterval: 10m},
   status: {syncedResourceVersion: 1-ab, conditions: [{type: Ready, status: "True"}]}}
- {kind: ExternalSecret, case: "changed, and syncs on change", want: Progressing, message: not synced,
   generation: 2, spec: {refreshPolicy: OnChange, refreshInterval: 0s},
   status: {syncedResourceVersion: 1-ab, conditions: [{type: Ready, status: "True"}]}}
- {kind: ExternalSecret, case: "changed, but never refreshes", want: Healthy, generation: 2, spec: {refreshInterval: 0s},
   status: {syncedResourceVersion: 1-ab, conditions: [{type: Ready, status: "True"}]}}
- {kind: ExternalSecret, case: "changed, but is created once", want: Healthy, generation: 2, spec: {refreshPolicy: CreatedOnce},
   status: {syncedResourceVersion: 1-ab, conditions: [{type: Ready, status: "True"}]}}
- {kind: ExternalSecret, case: nothing to merge into, want: Progressing, message: does not exist,
   status: {conditions: [{type: Ready, status: "True", reason: SecretMissing}]}}
- {kind: ExternalSecret, case: the change cannot be synced, want: Degraded, message: no such key, generation: 2, spec: {},
   status: {syncedResourceVersion: 1-ab, conditions: [{type: Ready, status: "False", reason: SecretSyncedError, message: no such key}]}}
- {kind: PushSecret, case: pushed, want: Healthy, status: {syncedResourceVersion: 1-ab, conditions: [{type: Ready, status: "True"}]}}
- {kind: PushSecret, case: changed since, want: Progressing, message: not pushed, generation: 2,
   status: {syncedResourceVersion: 1-ab, conditions: [{type: Ready, status: "True"}]}}
- {kind: PushSecret, case: refused, want: Degraded, status: {conditions: [{type: Ready, status: "False", reason: Errored}]}}
- {kind: ClusterExternalSecret, case: ready, want: Healthy, status: {conditions: [{type: Ready, status: "True"}]}}
- {kind: ClusterPushSecret, case: ready, want: Healthy, status: {conditions: [{type: Ready, status: "True"}]}}
- {kind: ClusterExternalSecret, case: one namespace failed, want: Degraded, message: shop,
   status: {failedNamespaces: [{namespace: shop}], conditions: [{type: Ready, status: "False"}]}}
- {kind: ClusterPushSecret, case: one namespace failed, want: Degraded, message: shop,
   status: {failedNamespaces: [{namespace: shop}], conditions: [{type: Ready, status: "False"}]}}
- {kind: ClusterExternalSecret, case: "an older release, no longer ready", want: Degraded, message: every namespace,
   status: {conditions: [{type: Ready, status: "True"}, {type: PartiallyReady, status: "True"}]}}
- {kind: ClusterExternalSecret, case: "an older release, ready again", want: Healthy,
   status: {conditions: [{type: NotReady, status: "True"}, {type: Ready, status: "True"}]}}
- {kind: SecretStore, case: valid, want: Healthy, status: {conditions: [{type: Ready, status: "True"}]}}
- {kind: ClusterSecretStore, case: valid, want: Healthy, status: {conditions: [{type: Ready, status: "True"}]}}
- {kind: SecretStore, case: invalid, want: Degraded,
   status: {conditions: [{type: Ready, status: "False", reason: InvalidProviderConfig}]}}
- {kind: ClusterSecretStore, case: invalid, want: Degraded,
   status: {conditions: [{type: Ready, status: "False", reason: InvalidProviderConfig}]}}
