- {kind: Rollout, case: rolled out, want: Healthy, generation: 2, status: {observedGeneration: "2", phase: Healthy}}
- {kind: Rollout, case: healthy before the change, want: Progressing, message: not seen, generation: 2,
   status: {observedGeneration: "1", phase: Healthy}}
- {kind: Rollout, case: its workload changed, want: Progressing, message: workload,
   annotations: {rollout.argoproj.io/workload-generation: "2"}, spec: {workloadRef: {name: web}},
   status: {workloadObservedGeneration: "1", phase: Healthy}}
- {kind: Rollout, case: a Service is missing, want: Degraded, message: no Service,
   status: {phase: Degraded, conditions: [{type: InvalidSpec, status: "True", message: no Service}]}}
- {kind: Rollout, case: aborted, want: Failed, message: too many errors, generation: 2,
   status: {observedGeneration: "2", abort: true, phase: Degraded, message: too many errors}}
- {kind: Rollout, case: past its deadline, want: Degraded, message: timed out, status: {phase: Degraded, message: timed out}}
- {kind: Rollout, case: at a pause step, want: Paused, message: CanaryPauseStep,
   status: {phase: Paused, pauseConditions: [{reason: CanaryPauseStep}]}}
- {kind: Rollout, case: paused with nothing to roll out, want: Healthy, note: is paused, spec: {paused: true, strategy: {canary: {}}},
   status: {phase: Paused, stableRS: a, currentPodHash: a, replicas: 1, updatedReplicas: 1, availableReplicas: 1}}
- {kind: Rollout, case: paused in an update, want: Paused, message: paused, spec: {paused: true, strategy: {canary: {}}},
   status: {phase: Paused, stableRS: a, currentPodHash: b, replicas: 1, updatedReplicas: 1, availableReplicas: 1}}
- {kind: Rollout, case: updating, want: Progressing, message: more replicas,
   status: {phase: Progressing, currentPodHash: b, message: more replicas are due}}
- {kind: Rollout, case: "an older release, rolled out", want: Healthy, generation: 4, spec: {replicas: 2, strategy: {canary: {}}},
   status: {observedGeneration: 7c5d9f, canary: {stableRS: a}, currentPodHash: a, replicas: 2, updatedReplicas: 2, availableReplicas: 2}}
- {kind: Rollout, case: "an older release, with an old pod left", want: Progressing, spec: {strategy: {canary: {}}},
   status: {stableRS: a, currentPodHash: a, replicas: 2, updatedReplicas: 1, availableReplicas: 2}}
- {kind: Rollout, case: "an older release, switched over", want: Healthy, spec: {strategy: {blueGreen: {}}},
   status: {blueGreen: {activeSelector: a}, currentPodHash: a, replicas: 2, updatedReplicas: 1, availableReplicas: 1}}
- {kind: Rollout, case: "an older release, aborted at an unknown generation", want: Degraded, message: aborted, generation: 4,
   status: {observedGeneration: 7c5d9f, conditions: [{type: Progressing, status: "False", reason: RolloutAborted}]}}
- {kind: AnalysisRun, case: passed, want: Healthy, status: {phase: Successful}}
- {kind: Experiment, case: passed, want: Healthy, status: {phase: Successful}}
- {kind: AnalysisRun, case: failed, want: Failed, message: too slow, status: {phase: Failed, message: too slow}}
- {kind: AnalysisRun, case: inconclusive, want: Failed, message: clear result, status: {phase: Inconclusive}}
- {kind: AnalysisRun, case: running, want: Progressing, message: not finished, status: {phase: Running}}
- {kind: Workflow, case: running, want: Progressing, message: not finished, status: {phase: Running}}
- {kind: Experiment, case: running for a time, want: Progressing, spec: {duration: 1h}, status: {phase: Running}}
- {kind: Experiment, case: running until an analysis ends, want: Progressing, spec: {analyses: [{requiredForCompletion: true}]},
   status: {phase: Running}}
- {kind: Experiment, case: running without end, want: Healthy, spec: {}, status: {phase: Running}}
- {kind: Workflow, case: succeeded, want: Healthy, status: {phase: Succeeded}}
- {kind: Workflow, case: could not run, want: Failed, status: {phase: Error}}
- {kind: CronWorkflow, case: not yet due, want: Healthy}
- {kind: CronWorkflow, case: a bad schedule, want: Degraded, message: invalid, status: {conditions: [{type: SpecError, status: "True"}]}}
- {kind: CronWorkflow, case: no template, want: Degraded, message: cannot start,
   status: {conditions: [{type: SubmissionError, status: "True"}]}}
- {kind: Application, case: synced and healthy, want: Healthy,
   status: {sync: {status: Synced}, health: {status: Healthy}, conditions: [{type: OrphanedResourceWarning}]}}
- {kind: Application, case: a new revision, want: Progressing, message: new revision, spec: {source: {targetRevision: v2}},
   status: {sync: {status: Synced, comparedTo: {source: {targetRevision: v1}}}, health: {status: Healthy}}}
- {kind: Application, case: no repository, want: Degraded, message: not found,
   status: {conditions: [{type: ComparisonError, message: not found}]}}
- {kind: Application, case: syncing, want: Progressing, message: syncing, status: {operationState: {phase: Running}}}
- {kind: Application, case: a hook failed, want: Degraded, message: last sync,
   status: {sync: {status: Synced, revision: a}, health: {status: Healthy}, operationState: {phase: Failed, syncResult: {revision: a}}}}
- {kind: Application, case: an earlier revision failed, want: Healthy,
   status: {sync: {status: Synced, revision: b}, health: {status: Healthy}, operationState: {phase: Failed, syncResult: {revision: a}}}}
- {kind: Application, case: degraded, want: Degraded, status: {sync: {status: Synced}, health: {status: Degraded}}}
- {kind: Application, case: out of sync, want: Progressing, message: OutOfSync,
   status: {sync: {status: OutOfSync}, health: {status: Healthy}}}
- {kind: ApplicationSet, case: up to date, want: Healthy,
   status: {conditions: [{type: ErrorOccurred, status: "False"}, {type: ResourcesUpToDate, status: "True"}]}}
- {kind: ApplicationSet, case: a generator fails, want: Degraded, message: cannot make,
   status: {conditions: [{type: ErrorOccurred, status: "True"}]}}
- {kind: ApplicationSet, case: in steps, want: Progressing,
   status: {conditions: [{type: RolloutProgressing, status: "True"}, {type: ResourcesUpToDate, status: "True"}]}}
