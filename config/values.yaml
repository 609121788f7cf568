# What this cluster is: hub, spoke or both. There is no default, so that an upgrade which forgets it changes nothing.
role: ""

image:
  repository: nave
  # The default is the chart's appVersion.
  tag: ""
  # The default is Kubernetes' own.
  pullPolicy: ""
imagePullSecrets: []

hub:
  # Flags of `nave hub`, such as {unknown-after: 2m}.
  settings: {}
  # Also: replicas, resources, env, podAnnotations, nodeSelector, tolerations, affinity, topologySpreadConstraints and
  # priorityClassName, each as in Kubernetes. Without replicas, the count is left to `kubectl scale`.

spoke:
  # Flags of `nave spoke`, such as {log-level: debug}. It takes the other values of hub too.
  settings: {}
