- {kind: Cluster, case: ready in v1alpha3, want: Healthy, status: {phase: Provisioned, infrastructureReady: true, controlPlaneReady: true}}
- {kind: Cluster, case: ready in v1beta1, want: Healthy, status: {phase: Provisioned, conditions: [{type: Ready, status: "True"}]}}
- kind: Cluster
  case: available in v1beta2
  want: Healthy
  status: {phase: Provisioned, conditions: [{type: Available, status: "True"}, {type: RollingOut, status: "False"}]}
- kind: Cluster
  case: first start in v1beta1
  want: Progressing
  message: ScalingUp
  status: {phase: Provisioned, conditions: [{type: Ready, status: "False", reason: ScalingUp, severity: Warning}]}
- kind: Cluster
  case: first start in v1beta2
  want: Progressing
  message: no network
  status:
    phase: Provisioning
    conditions: [{type: Available, status: "False", message: no network}, {type: ControlPlaneAvailable, status: "False"}]
- {kind: Cluster, case: failed, want: Failed, message: no such region, status: {phase: Failed, failureMessage: no such region}}
- kind: Cluster
  case: paused
  want: Paused
  message: paused
  spec: {paused: true}
  status: {phase: Provisioned, conditions: [{type: Ready, status: "True"}]}
- kind: Cluster
  case: an infrastructure error
  want: Degraded
  status: {phase: Provisioning, conditions: [{type: Ready, status: "False", reason: NetworkFailed, severity: Error}]}
- kind: Cluster
  case: a bad topology
  want: Degraded
  message: bad patch
  status:
    conditions:
      - {type: Ready, status: "True"}
      - {type: TopologyReconciled, status: "False", reason: TopologyReconcileFailed, message: bad patch}
- kind: Cluster
  case: its control plane is lost
  want: Degraded
  status: {initialization: {controlPlaneInitialized: true}, conditions: [{type: ControlPlaneAvailable, status: "False"}]}
- kind: Cluster
  case: upgrading
  want: Progressing
  message: rolling out
  status: {phase: Provisioned, conditions: [{type: Available, status: "True"}, {type: RollingOut, status: "True"}]}
- kind: Machine
  case: running
  want: Healthy
  status: {phase: Running, conditions: [{type: Ready, status: "True"}, {type: NodeHealthy, status: "True"}]}
- kind: Machine
  case: its node is unhealthy
  want: Degraded
  status: {phase: Running, conditions: [{type: Ready, status: "True"}, {type: NodeHealthy, status: "False"}]}
- kind: Machine
  case: booting
  want: Progressing
  message: Provisioned
  status: {phase: Provisioned, conditions: [{type: Ready, status: "True"}]}
- kind: MachineSet
  case: available
  want: Healthy
  spec: {replicas: 2}
  status: {observedGeneration: 1, replicas: 2, availableReplicas: 2}
- kind: MachineSet
  case: scaling up
  want: Progressing
  spec: {replicas: 2}
  status: {observedGeneration: 1, replicas: 2, availableReplicas: 1}
- kind: MachineDeployment
  case: ready in v1beta1
  want: Healthy
  spec: {replicas: 2}
  status: {observedGeneration: 1, replicas: 2, availableReplicas: 2, updatedReplicas: 2}
- kind: MachineDeployment
  case: ready in v1beta2
  want: Healthy
  spec: {replicas: 2}
  status: {observedGeneration: 1, replicas: 2, availableReplicas: 2, upToDateReplicas: 2}
- {kind: MachineDeployment, case: scaled to zero, want: Healthy, spec: {replicas: 0}, status: {observedGeneration: 1, phase: Running}}
- kind: MachineDeployment
  case: rolling out
  want: Progressing
  spec: {replicas: 2}
  status: {observedGeneration: 1, phase: Running, replicas: 2, availableReplicas: 2, upToDateReplicas: 1}
- {kind: MachinePool, case: running, want: Healthy, status: {phase: Running}}
- {kind: MachinePool, case: scaling up, want: Progressing, message: ScalingUp, status: {phase: ScalingUp}}
- kind: MachineHealthCheck
  case: watching
  want: Healthy
  status: {expectedMachines: 3, currentHealthy: 2, conditions: [{type: RemediationAllowed, status: "True"}]}
- {kind: MachineHealthCheck, case: an early release, want: Healthy, status: {expectedMachines: 3, currentHealthy: 3}}
- kind: MachineHealthCheck
  case: too many are unhealthy
  want: Degraded
  status: {conditions: [{type: RemediationAllowed, status: "False", reason: TooManyUnhealthy}]}
- kind: ClusterClass
  case: reconciled
  want: Healthy
  status: {observedGeneration: 1, conditions: [{type: VariablesReady, status: "True"}, {type: RefVersionsUpToDate, status: "False"}]}
- kind: ClusterClass
  case: bad variables
  want: Degraded
  message: no extension
  status: {conditions: [{type: VariablesReconciled, status: "False", message: no extension}]}
- kind: MachineDeployment
  case: the counts lag behind the phase
  want: Progressing
  spec: {replicas: 2}
  status: {observedGeneration: 1, phase: ScalingDown, replicas: 2, availableReplicas: 2, updatedReplicas: 2}
