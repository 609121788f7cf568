role: spoke
image: {repository: registry.example/nave, tag: "1.0", pullPolicy: Always}
imagePullSecrets: [{name: pull}]
spoke:
  replicas: 0
  settings: {log-level: debug, leader-elect: false}
  env: [{name: HTTPS_PROXY, value: "http://proxy.example"}]
  resources: {limits: {memory: 1Gi}}
  podAnnotations: {scrape: "true"}
  nodeSelector: {pool: system}
  tolerations: [{key: dedicated, operator: Exists}]
  affinity:
    podAntiAffinity:
      requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone}]
  topologySpreadConstraints: [{topologyKey: rack, maxSkew: 1, whenUnsatisfiable: ScheduleAnyway}]
  priorityClassName: high
