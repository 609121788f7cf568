- kind: FlinkDeployment
  case: running
  want: Healthy
  spec: {job: {}}
  status: {jobManagerDeploymentStatus: READY, jobStatus: {state: RUNNING}, reconciliationStatus: {state: DEPLOYED}}
- {kind: FlinkDeployment, case: a session cluster, want: Healthy, spec: {}, status: {jobManagerDeploymentStatus: READY, jobStatus: {}}}
- kind: FlinkDeployment
  case: the job is not started
  want: Progressing
  spec: {job: {}}
  status: {jobManagerDeploymentStatus: READY, jobStatus: {state: CREATED}}
- kind: FlinkDeployment
  case: first start
  want: Progressing
  message: DEPLOYING
  status: {jobManagerDeploymentStatus: DEPLOYING, jobStatus: {state: RECONCILING}}
- {kind: FlinkDeployment, case: finished, want: Healthy, status: {jobManagerDeploymentStatus: MISSING, jobStatus: {state: FINISHED}}}
- kind: FlinkDeployment
  case: stopped for an upgrade
  want: Progressing
  status: {jobStatus: {state: FINISHED}, reconciliationStatus: {state: UPGRADING}}
- kind: FlinkDeployment
  case: rolled back
  want: Failed
  status: {jobStatus: {state: RUNNING}, reconciliationStatus: {state: ROLLED_BACK}}
- kind: FlinkDeployment
  case: 'failed, to be restarted'
  want: Degraded
  spec: {flinkConfiguration: {kubernetes.operator.job.restart.failed: "true"}}
  status: {jobStatus: {state: FAILED}}
- kind: FlinkDeployment
  case: no image
  want: Degraded
  message: cannot pull
  status: {jobManagerDeploymentStatus: ERROR, error: cannot pull}
- kind: FlinkDeployment
  case: the first release's shape
  want: Degraded
  message: bad spec
  status: {reconciliationStatus: {success: false, error: bad spec}}
- kind: FlinkDeployment
  case: suspended
  want: Healthy
  note: is suspended
  spec: {job: {state: suspended}}
  status: {lifecycleState: SUSPENDED, jobManagerDeploymentStatus: MISSING}
- kind: FlinkDeployment
  case: not resumed yet
  want: Progressing
  spec: {job: {state: running}}
  status: {lifecycleState: SUSPENDED, jobStatus: {state: FINISHED}}
- kind: FlinkSessionJob
  case: running after an error
  want: Healthy
  status: {observedGeneration: 1, error: timed out, jobStatus: {state: RUNNING}}
- {kind: FlinkSessionJob, case: restarting, want: Degraded, message: RESTARTING, status: {jobStatus: {state: RESTARTING}}}
- kind: FlinkSessionJob
  case: failed
  want: Failed
  message: no class
  spec: {job: {}}
  status: {jobStatus: {state: FAILED}, error: no class}
