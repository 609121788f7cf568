- {kind: SparkApplication, case: completed, want: Healthy, status: {applicationState: {state: COMPLETED}}}
- {kind: SparkApplication, case: suspended, want: Healthy, note: is suspended, spec: {suspend: true}, status: {applicationState: {state: SUSPENDED}}}
- kind: SparkApplication
  case: failed
  want: Failed
  message: out of memory
  status: {applicationState: {state: FAILED, errorMessage: out of memory}}
- {kind: SparkApplication, case: may be tried again, want: Degraded, status: {applicationState: {state: SUBMISSION_FAILED}}}
- {kind: SparkApplication, case: at work, want: Healthy, status: {applicationState: {state: RUNNING}, executorState: {a: RUNNING}}}
- kind: SparkApplication
  case: idle, and may have no executors
  want: Healthy
  spec: {dynamicAllocation: {enabled: true}}
  status: {applicationState: {state: RUNNING}}
- kind: SparkApplication
  case: without executors
  want: Progressing
  message: no executor
  status: {applicationState: {state: RUNNING}, executorState: {a: PENDING}}
- {kind: SparkApplication, case: submitted, want: Progressing, message: SUBMITTED, status: {applicationState: {state: SUBMITTED}}}
- {kind: ScheduledSparkApplication, case: scheduled, want: Healthy, status: {scheduleState: Scheduled}}
- kind: ScheduledSparkApplication
  case: a bad schedule
  want: Failed
  message: five fields
  status: {scheduleState: FailedValidation, reason: five fields}
