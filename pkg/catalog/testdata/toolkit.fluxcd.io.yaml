- {kind: Kustomization, case: applied, want: Healthy, group: kustomize.toolkit.fluxcd.io,
   status: {observedGeneration: 1, conditions: [{type: Ready, status: "True", observedGeneration: 1}]}}
- {kind: Kustomization, case: new, want: Progressing, message: not seen, status: {observedGeneration: -1}}
- {kind: Kustomization, case: suspended when ready, want: Healthy, note: is suspended, generation: 2, spec: {suspend: true},
   status: {observedGeneration: 2, conditions: [{type: Ready, status: "True", observedGeneration: 1}]}}
- {kind: Kustomization, case: suspended when broken, want: Paused, message: suspended, spec: {suspend: true},
   status: {conditions: [{type: Ready, status: "False"}]}}
- {kind: Kustomization, case: waiting for another, want: Progressing,
   status: {conditions: [{type: Ready, status: "False", reason: DependencyNotReady}]}}
- {kind: Kustomization, case: retrying, want: Degraded, message: BuildFailed,
   status: {observedGeneration: 1, conditions: [{type: Reconciling, status: "True", reason: ProgressingWithRetry},
     {type: Ready, status: "False", reason: BuildFailed}]}}
- {kind: HelmRelease, case: out of retries, want: Failed, message: RetriesExceeded, group: helm.toolkit.fluxcd.io, generation: 2,
   status: {observedGeneration: 2, conditions: [{type: Stalled, status: "True", reason: RetriesExceeded, observedGeneration: 2},
     {type: Ready, status: "False", observedGeneration: 2}]}}
- {kind: GitRepository, case: fetching a new commit, want: Progressing, message: new commit, group: source.toolkit.fluxcd.io,
   status: {conditions: [{type: Reconciling, status: "True", message: new commit}, {type: Ready, status: "True"}]}}
- {kind: HelmRepository, case: of type oci, want: Healthy, group: source.toolkit.fluxcd.io, spec: {type: oci}, status: {}}
- {kind: HelmRepository, case: "of type oci, in an older release", want: Degraded, spec: {type: oci},
   status: {conditions: [{type: Ready, status: "False"}]}}
- {kind: HelmRepository, case: its index is not fetched yet, want: Progressing, spec: {}}
- {kind: HelmRelease, case: ready, want: Healthy, status: {conditions: [{type: Ready, status: "True"}]}}
- {kind: GitRepository, case: ready, want: Healthy, status: {conditions: [{type: Ready, status: "True"}]}}
- {kind: OCIRepository, case: ready, want: Healthy, status: {conditions: [{type: Ready, status: "True"}]}}
- {kind: Bucket, case: ready, want: Healthy, status: {conditions: [{type: Ready, status: "True"}]}}
- {kind: HelmChart, case: ready, want: Healthy, status: {conditions: [{type: Ready, status: "True"}]}}
- {kind: ImageRepository, case: ready, want: Healthy, status: {conditions: [{type: Ready, status: "True"}]}}
- {kind: ImagePolicy, case: ready, want: Healthy, status: {conditions: [{type: Ready, status: "True"}]}}
- {kind: ImageUpdateAutomation, case: ready, want: Healthy, status: {conditions: [{type: Ready, status: "True"}]}}
- {kind: Receiver, case: ready, want: Healthy, status: {conditions: [{type: Ready, status: "True"}]}}
- {kind: OCIRepository, case: failing, want: Degraded, status: {conditions: [{type: Ready, status: "False"}]}}
- {kind: Bucket, case: failing, want: Degraded, status: {conditions: [{type: Ready, status: "False"}]}}
- {kind: HelmChart, case: failing, want: Degraded, status: {conditions: [{type: Ready, status: "False"}]}}
- {kind: ImageRepository, case: failing, want: Degraded, status: {conditions: [{type: Ready, status: "False"}]}}
- {kind: ImagePolicy, case: failing, want: Degraded, status: {conditions: [{type: Ready, status: "False"}]}}
- {kind: ImageUpdateAutomation, case: failing, want: Degraded, status: {conditions: [{type: Ready, status: "False"}]}}
- {kind: Receiver, case: failing, want: Degraded, status: {conditions: [{type: Ready, status: "False"}]}}
- {kind: Alert, case: no status, want: Healthy, group: notification.toolkit.fluxcd.io}
- {kind: Provider, case: "failing, in an older release", want: Degraded, status: {conditions: [{type: Ready, status: "False"}]}}
