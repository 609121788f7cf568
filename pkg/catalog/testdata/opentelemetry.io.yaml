- {kind: OpenTelemetryCollector, case: ready, want: Healthy, status: {scale: {statusReplicas: 2/2}}}
- {kind: OpenTelemetryCollector, case: a sidecar, want: Healthy, spec: {mode: sidecar}, status: {version: 0.100.0}}
- kind: OpenTelemetryCollector
  case: no pods yet
  want: Progressing
  message: 0/0
  spec: {mode: deployment, replicas: 1}
  status: {scale: {statusReplicas: 0/0}}
- kind: OpenTelemetryCollector
  case: a pod is not ready
  want: Progressing
  message: 1/2
  status: {scale: {statusReplicas: 1/2}, conditions: [{type: Ready, status: "True"}]}
- kind: OpenTelemetryCollector
  case: a change failed
  want: Degraded
  message: bad port
  status: {scale: {statusReplicas: 2/2}, conditions: [{type: Ready, status: "False", message: bad port}]}
- {kind: Instrumentation, case: no status, want: Healthy}
