- {kind: ExampleConfigTemplate, case: no status, want: Healthy}
- {kind: KubeadmConfig, case: ready in v1beta1, want: Healthy, status: {ready: true}}
- {kind: KubeadmConfig, case: ready in v1beta2, want: Healthy, status: {initialization: {dataSecretCreated: true}}}
- kind: KubeadmConfig
  case: waiting
  want: Progressing
  status: {conditions: [{type: Ready, status: "False", reason: WaitingForControlPlaneAvailable, severity: Info}]}
- kind: KubeadmConfig
  case: no secret
  want: Degraded
  status: {conditions: [{type: Ready, status: "False", reason: DataSecretGenerationFailed, severity: Warning}]}
- {kind: KubeadmConfig, case: failed, want: Failed, status: {failureMessage: bad format}}
- {kind: KubeadmConfig, case: paused, want: Paused, message: paused, status: {conditions: [{type: Paused, status: "True"}]}}
