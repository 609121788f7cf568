- {kind: Schedule, case: enabled, want: Healthy, status: {phase: Enabled}}
- {kind: Schedule, case: new, want: Progressing, status: {phase: New}}
- kind: Schedule
  case: a bad schedule
  want: Failed
  message: five fields
  status: {phase: FailedValidation, validationErrors: [five fields]}
