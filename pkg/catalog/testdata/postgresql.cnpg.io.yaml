- kind: Cluster
  case: all instances are ready
  want: Healthy
  spec: {instances: 3}
  status: {phase: Cluster in healthy state, readyInstances: 3}
- kind: Cluster
  case: a larger size is not acted on yet
  want: Progressing
  spec: {instances: 5}
  status: {phase: Cluster in healthy state, readyInstances: 3}
- kind: Cluster
  case: hibernating on request
  want: Healthy
  note: is hibernating
  status: {phase: Cluster in healthy state, conditions: [{type: cnpg.io/hibernation, status: "True"}]}
- kind: Cluster
  case: paused
  want: Paused
  message: paused
  annotations: {cnpg.io/reconciliationLoop: disabled}
  status: {phase: Cluster in healthy state, readyInstances: 1}
- kind: Cluster
  case: first start
  want: Progressing
  message: Setting up primary
  status: {phase: Setting up primary, conditions: [{type: Ready, status: "False"}]}
- kind: Cluster
  case: unrecoverable
  want: Failed
  message: no pods
  status: {phase: Cluster is unrecoverable and needs manual intervention, phaseReason: no pods}
- {kind: Cluster, case: failing over, want: Degraded, message: Failing over, status: {phase: Failing over}}
- kind: Cluster
  case: archiving fails
  want: Degraded
  message: no bucket
  status:
    phase: Cluster in healthy state
    readyInstances: 1
    conditions: [{type: ContinuousArchiving, status: "False", message: no bucket}]
- {kind: Pooler, case: 'an early release, without a phase', want: Healthy, spec: {instances: 2}, status: {instances: 2}}
- {kind: Pooler, case: no pods yet, want: Progressing, spec: {instances: 2}, status: {phase: active}}
- {kind: Pooler, case: no image, want: Degraded, message: no catalog, status: {phase: failed, phaseReason: no catalog}}
- {kind: Pooler, case: no cluster, want: Progressing, message: no cluster, status: {phase: inactive, phaseReason: no cluster}}
- {kind: Backup, case: done, want: Healthy, status: {phase: completed}}
- {kind: Backup, case: failed, want: Failed, message: denied, status: {phase: failed, error: denied}}
- {kind: Backup, case: archiving fails, want: Degraded, status: {phase: walArchivingFailing}}
- {kind: Backup, case: under way, want: Progressing, message: running, status: {phase: running}}
- {kind: ScheduledBackup, case: scheduled, want: Healthy, status: {lastCheckTime: "2026-01-01T00:00:00Z"}}
- {kind: ScheduledBackup, case: suspended from the start, want: Healthy, note: is suspended, spec: {suspend: true}}
- {kind: ScheduledBackup, case: refused, want: Degraded, message: bad schedule, status: {error: bad schedule}}
- {kind: Database, case: waiting, want: Progressing, message: not the primary, status: {message: not the primary}}
- {kind: Database, case: applied, want: Healthy, status: {applied: true, observedGeneration: 1}}
- {kind: DatabaseRole, case: applied, want: Healthy, status: {applied: true, observedGeneration: 1}}
- {kind: Publication, case: applied, want: Healthy, status: {applied: true, observedGeneration: 1}}
- {kind: Subscription, case: applied, want: Healthy, status: {applied: true, observedGeneration: 1}}
- {kind: Database, case: refused, want: Degraded, message: no role, status: {applied: false, message: no role}}
- {kind: DatabaseRole, case: refused, want: Degraded, message: no role, status: {applied: false, message: no role}}
- {kind: Publication, case: refused, want: Degraded, message: no role, status: {applied: false, message: no role}}
- {kind: Subscription, case: refused, want: Degraded, message: no role, status: {applied: false, message: no role}}
- {kind: ImageCatalog, case: no status, want: Healthy}
