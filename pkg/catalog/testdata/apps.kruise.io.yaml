- kind: CloneSet
  case: ready
  want: Healthy
  spec: {replicas: 2}
  status: {replicas: 2, availableReplicas: 2, updatedReadyReplicas: 2, expectedUpdatedReplicas: 2}
- kind: CloneSet
  case: at its partition
  want: Healthy
  note: earlier template
  spec: {replicas: 4, updateStrategy: {partition: 3}}
  status: {replicas: 4, availableReplicas: 4, updatedReadyReplicas: 1}
- kind: CloneSet
  case: updating
  want: Progressing
  spec: {replicas: 2}
  status: {observedGeneration: 1, replicas: 2, availableReplicas: 2, updatedReadyReplicas: 1, expectedUpdatedReplicas: 2}
- kind: CloneSet
  case: over quota
  want: Degraded
  message: quota
  spec: {replicas: 2}
  status: {replicas: 0, conditions: [{type: FailedScale, status: "True", message: quota}]}
- kind: CloneSet
  case: too slow
  want: Degraded
  message: deadline
  spec: {replicas: 2}
  status: {replicas: 0, conditions: [{type: Progressing, status: "False", reason: ProgressDeadlineExceeded}]}
- kind: CloneSet
  case: paused midway
  want: Paused
  message: paused
  spec: {replicas: 2, updateStrategy: {paused: true}}
  status: {replicas: 2, availableReplicas: 2, updatedReadyReplicas: 1}
- kind: StatefulSet
  case: at its partition
  want: Healthy
  note: earlier template
  spec: {replicas: 3, updateStrategy: {rollingUpdate: {partition: 2}}}
  status: {observedGeneration: 1, replicas: 3, readyReplicas: 3, availableReplicas: 3, updatedReplicas: 1}
- kind: StatefulSet
  case: updating
  want: Progressing
  spec: {replicas: 3}
  status: {observedGeneration: 1, replicas: 3, readyReplicas: 3, availableReplicas: 3, updatedReplicas: 1}
- kind: DaemonSet
  case: at its partition
  want: Healthy
  note: earlier template
  spec: {updateStrategy: {rollingUpdate: {partition: 50%}}}
  status: {observedGeneration: 1, desiredNumberScheduled: 3, numberAvailable: 3, updatedNumberScheduled: 1}
- kind: DaemonSet
  case: updating
  want: Progressing
  spec: {}
  status: {observedGeneration: 1, desiredNumberScheduled: 3, numberAvailable: 3, updatedNumberScheduled: 1}
- {kind: SidecarSet, case: it matches no pod, want: Healthy, spec: {}, status: {observedGeneration: 1, matchedPods: 0, updatedPods: 0}}
- kind: SidecarSet
  case: an updated pod is not ready
  want: Progressing
  spec: {}
  status: {observedGeneration: 1, matchedPods: 2, updatedPods: 2, updatedReadyPods: 1}
- kind: UnitedDeployment
  case: ready
  want: Healthy
  spec: {replicas: 4}
  status: {observedGeneration: 1, replicas: 4, readyReplicas: 4, updatedReplicas: 4}
- kind: UnitedDeployment
  case: updating
  want: Progressing
  spec: {replicas: 4}
  status: {observedGeneration: 1, replicas: 4, readyReplicas: 4, updatedReplicas: 2}
- kind: UnitedDeployment
  case: a subset is refused
  want: Degraded
  message: denied
  status: {conditions: [{type: SubsetProvisioned, status: "False", reason: Error, message: denied}]}
- {kind: BroadcastJob, case: completed, want: Healthy, status: {phase: completed, succeeded: 3, failed: 0}}
- {kind: BroadcastJob, case: completed with failures, want: Failed, status: {phase: completed, succeeded: 2, failed: 1}}
- {kind: BroadcastJob, case: paused by a failure, want: Degraded, status: {phase: paused, failed: 1}}
- {kind: BroadcastJob, case: paused on request, want: Paused, message: paused, status: {phase: paused, failed: 0}}
- kind: BroadcastJob
  case: done on the present nodes
  want: Healthy
  spec: {completionPolicy: {type: Never}}
  status: {phase: running, desired: 2, active: 0, succeeded: 2, failed: 0}
- {kind: BroadcastJob, case: under way, want: Progressing, status: {phase: running, desired: 2, active: 1, succeeded: 1, failed: 0}}
- {kind: AdvancedCronJob, case: scheduled, want: Healthy, status: {type: Job}}
- {kind: AdvancedCronJob, case: not seen, want: Progressing}
- kind: CloneSet
  case: paused with nothing to update
  want: Healthy
  note: its update is paused
  spec: {replicas: 1, updateStrategy: {paused: true}}
  status: {replicas: 1, availableReplicas: 1, updatedReplicas: 1, updatedReadyReplicas: 1}
