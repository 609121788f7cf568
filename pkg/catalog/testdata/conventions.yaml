# Kinds that the catalog does not have.
- {kind: Thing, case: "no controller has looked", want: Progressing, message: "nave.dev/no-status"}
- {kind: Thing, case: "it says that none will", want: Healthy, annotations: {nave.dev/no-status: "true"}}
- {kind: Thing, case: "that hides no fault", want: Failed, annotations: {nave.dev/no-status: "true"}, status: {phase: Failed}}
- {kind: Thing, case: "nothing readable", want: Unchecked, status: {shards: 3}}
- {kind: Thing, case: "an unknown phase", want: Unchecked, status: {phase: Turning}}
- {kind: Thing, case: "ready", want: Healthy, status: {conditions: [{type: Ready, status: "True"}]}}
- {kind: Thing, case: "not ready", want: Degraded, message: "out of oil", status: {conditions: [{type: Ready, status: "False", message: out of oil}]}}
- {kind: Thing, case: "readiness unknown", want: Progressing, status: {conditions: [{type: Available, status: "Unknown"}]}}
- {kind: Thing, case: "ready and degraded", want: Degraded, status: {conditions: [{type: Ready, status: "True"}, {type: Degraded, status: "True"}]}}
- {kind: Thing, case: "ready and not degraded", want: Healthy, status: {conditions: [{type: Ready, status: "True"}, {type: Degraded, status: "False"}]}}
- {kind: Thing, case: "failed", want: Failed, status: {conditions: [{type: Failed, status: "True"}]}}
- {kind: Thing, case: "ready and not synced", want: Degraded, status: {conditions: [{type: Ready, status: "True"}, {type: Synced, status: "False"}]}}
- {kind: Thing, case: "synced", want: Healthy, status: {conditions: [{type: Synced, status: "True"}]}}
- {kind: Thing, case: "not accepted", want: Degraded, status: {conditions: [{type: Accepted, status: "False"}]}}
- {kind: Thing, case: "a part has failed", want: Degraded, status: {conditions: [{type: InstallFailed, status: "True"}]}}
- {kind: Thing, case: "a part has failed and the whole works", want: Healthy, status: {conditions: [{type: Ready, status: "True"}, {type: LastBackupFailed, status: "True"}]}}
- {kind: Thing, case: "stalled", want: Failed, generation: 2, status: {conditions: [{type: Stalled, status: "True"}]}}
- {kind: Thing, case: "reconciling", want: Progressing, status: {conditions: [{type: Ready, status: "True"}, {type: Reconciling, status: "True"}]}}
- {kind: Thing, case: "progressing", want: Progressing, status: {conditions: [{type: Available, status: "True"}, {type: Progressing, status: "True"}]}}
- {kind: Thing, case: "done progressing", want: Healthy, status: {conditions: [{type: Available, status: "True"}, {type: Progressing, status: "True", reason: NewReplicaSetAvailable}]}}
- {kind: Thing, case: "the last of a history counts", want: Healthy, status: {conditions: [{type: Ready, status: "False"}, {type: Ready, status: "True"}]}}
- {kind: Thing, case: "ready for an earlier spec", want: Progressing, message: "not seen", generation: 2, status: {conditions: [{type: Ready, status: "True", observedGeneration: 1}]}}
- {kind: Thing, case: "an earlier generation", want: Progressing, message: "not seen", generation: 2, status: {observedGeneration: 1, phase: Running}}
- {kind: Thing, case: "running", want: Healthy, status: {phase: Running}}
- {kind: Thing, case: "a failed phase", want: Failed, message: "disk is full", status: {phase: Failed, message: disk is full}}
- {kind: Thing, case: "a failure that may be the earlier spec's", want: Degraded, generation: 2, status: {phase: Failed}}
- {kind: Thing, case: "a failure of this spec", want: Failed, generation: 2, status: {observedGeneration: 2, phase: CreateFailed}}
- {kind: Thing, case: "an error state", want: Degraded, message: "ERROR", status: {state: ERROR}}
- {kind: Thing, case: "a pending phase beside Ready", want: Progressing, message: "Pending", status: {phase: Pending, conditions: [{type: Ready, status: "True"}]}}
- {kind: Thing, case: "not ready in a word", want: Progressing, status: {status: Not Ready}}
- {kind: Thing, case: "a flag", want: Progressing, message: "not ready", status: {ready: false, shards: 3}}
- {kind: Thing, case: "only the defaults of its CRD", want: Progressing, message: "has not written", status: {conditions: [], replicas: 0}}
- {kind: Thing, case: "a reason that only sounds done", want: Progressing, status: {conditions: [{type: Progressing, status: "True", reason: ReplicasUnavailable}]}}
- {kind: Thing, case: "a flag for health", want: Progressing, message: "not healthy", status: {healthy: false, version: v2}}
- {kind: Thing, case: "a part that is not ready", want: Degraded, message: "quorum", status: {conditions: [{type: PodsReady, status: "False", message: no quorum}]}}
- {kind: Thing, case: "a part that is ready", want: Unchecked, status: {conditions: [{type: PodsReady, status: "True"}]}}
- {kind: Thing, case: "a part beside Ready", want: Healthy, status: {backupState: Failed, conditions: [{type: BackupReady, status: "False"}, {type: Ready, status: "True"}]}}
- {kind: Thing, case: "a step that has failed", want: Degraded, status: {conditions: [{type: Complete, status: "False", reason: JobFailed}]}}
- {kind: Thing, case: "a fault that is denied", want: Unchecked, status: {conditions: [{type: Faulty, status: "False", reason: NoError}, {type: NotReady, status: "False"}]}}
- {kind: Thing, case: "the state of a part", want: Degraded, message: "clusterState is Failed", status: {clusterState: Failed}}
- {kind: Thing, case: "a part that is not done", want: Progressing, status: {certificateStatus: Provisioning}}
- {kind: Thing, case: "a name that sounds like a state", want: Unchecked, status: {queue: failed}}
# Pauses.
- {kind: Thing, case: suspended when ready, want: Healthy, note: is suspended, spec: {suspend: true}, status: {phase: Ready}}
- {kind: Thing, case: not suspended, want: Healthy, spec: {suspend: false}, status: {phase: Ready, conditions: [{type: Paused, status: "False"}]}}
- {kind: Thing, case: paused from the start, want: Paused, message: is paused, spec: {paused: true}}
- {kind: Thing, case: paused before a change, want: Paused, message: has not seen the change, generation: 2, spec: {paused: true},
   status: {observedGeneration: 1, phase: Ready}}
- {kind: Thing, case: paused by its condition, want: Paused, status: {phase: Pending, conditions: [{type: Paused, status: "True"}]}}
- {kind: Thing, case: not ready for a pause, want: Paused, status: {conditions: [{type: Ready, status: "False", reason: Suspended}]}}
- {kind: Thing, case: a pause that failed, want: Degraded, status: {conditions: [{type: Ready, status: "False", reason: FailedToPause}]}}
- {kind: Thing, case: paused and broken, want: Degraded, message: it is paused, spec: {paused: true}, status: {phase: Error}}
# What holds for every kind of the catalog.
- group: k8s.elastic.co
  kind: Elasticsearch
  case: a fault shows although the generation is behind
  want: Degraded
  message: has not finished with the change
  generation: 2
  status: {observedGeneration: 1, phase: Invalid}
- {group: networking.istio.io, kind: VirtualService, case: a status that nobody refreshes, want: Healthy, generation: 2, status: {observedGeneration: "1"}}
