- kind: KubeadmControlPlane
  case: available
  want: Healthy
  spec: {replicas: 3}
  status: {replicas: 3, readyReplicas: 3, upToDateReplicas: 3, conditions: [{type: Available, status: "True"}]}
- kind: KubeadmControlPlane
  case: an early release
  want: Healthy
  spec: {replicas: 1}
  status: {ready: true, replicas: 1, readyReplicas: 1, updatedReplicas: 1}
- kind: KubeadmControlPlane
  case: upgrading
  want: Progressing
  spec: {replicas: 3}
  status: {replicas: 4, readyReplicas: 3, updatedReplicas: 1, conditions: [{type: Available, status: "True"}]}
- kind: KubeadmControlPlane
  case: etcd is unhealthy
  want: Degraded
  message: alarm
  spec: {replicas: 1}
  status:
    replicas: 1
    readyReplicas: 1
    updatedReplicas: 1
    conditions: [{type: Available, status: "True"}, {type: EtcdClusterHealthy, status: "False", message: alarm}]
- {kind: KubeadmControlPlane, case: failed, want: Failed, status: {failureReason: InvalidConfiguration}}
- {kind: KubeadmControlPlane, case: paused, want: Paused, message: paused, status: {conditions: [{type: Paused, status: "True"}]}}
- kind: KubeadmControlPlane
  case: no certificates
  want: Degraded
  status: {conditions: [{type: Ready, status: "False", reason: CertificatesGenerationFailed, severity: Warning}]}
- {kind: ExampleControlPlaneTemplate, case: no status, want: Healthy}
- kind: ExampleControlPlane
  case: ready during an upgrade
  want: Progressing
  status: {ready: true, conditions: [{type: Ready, status: "True"}, {type: ControlPlaneUpdating, status: "True"}]}
- {kind: ExampleControlPlane, case: ready, want: Healthy, status: {ready: true}}
- kind: ExampleControlPlane
  case: initialized but not available
  want: Progressing
  status: {initialization: {controlPlaneInitialized: true}, conditions: [{type: Available, status: "False"}]}
