- {kind: Operation, case: done, want: Healthy, status: {conditions: [{type: Succeeded, status: "True"}, {type: Synced, status: "True"}]}}
- {kind: Operation, case: running, want: Progressing, status: {conditions: [{type: Succeeded, status: Unknown}]}}
- kind: Operation
  case: out of attempts
  want: Failed
  message: limit
  status: {conditions: [{type: Succeeded, status: "False", message: limit reached}]}
- {kind: CronOperation, case: scheduled, want: Healthy, status: {conditions: [{type: Scheduling, status: "True"}]}}
- {kind: CronOperation, case: paused, want: Healthy, note: is paused, status: {conditions: [{type: Scheduling, status: "False", reason: SchedulePaused}]}}
- kind: CronOperation
  case: a bad schedule
  want: Degraded
  status: {conditions: [{type: Scheduling, status: "False", reason: ScheduleInvalid}]}
- {kind: WatchOperation, case: watching, want: Healthy, status: {conditions: [{type: Watching, status: "True"}]}}
- {kind: WatchOperation, case: paused, want: Healthy, note: is paused, status: {conditions: [{type: Watching, status: "False", reason: WatchPaused}]}}
- {kind: WatchOperation, case: cannot watch, want: Degraded, status: {conditions: [{type: Watching, status: "False", reason: WatchFailed}]}}
