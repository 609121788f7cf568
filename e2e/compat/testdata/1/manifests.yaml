# A resource of each kind, with every feature that leaves a mark on what is stored. The times are long enough never to end.
apiVersion: v1
kind: Secret
metadata: {name: password}
stringData: {password: made-up}
---
# A generated key that has a value keeps it, so this makes the App's hashes the same each time.
apiVersion: v1
kind: Secret
metadata: {name: keys}
stringData: {session: also-made-up}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings, labels: {app: plain}}
data: {greeting: "Grüße <&>"}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: parts}
data:
  account.yaml: "{apiVersion: v1, kind: ServiceAccount, metadata: {name: plain}}"
---
apiVersion: nave.dev/v1alpha1
kind: App
metadata: {name: shop}
spec:
  placement: {clusters: [spoke-1], replicaMode: Divide, failover: {after: 5m}}
  rollout:
    stages: [{name: all, maxConcurrent: 1}]
  overrides:
    - clusterSelector: {matchLabels: {region: eu}}
      merge:
        components: [{name: web, configs: [{name: site, files: {index.html: Hallo}}]}]
    - jsonPatch: [{op: add, path: /components/1/template/spec/terminationGracePeriodSeconds, value: 5}]
  generatedSecrets: [{name: keys, keys: [session]}]
  manifests:
    - {apiVersion: v1, kind: ServiceAccount, metadata: {name: shop}}
  components:
    - name: migrate
      type: Job
      job: {scope: Once, backoffLimit: 1}
      template: {spec: {containers: [{name: main, image: "migrate:1"}]}}
    - name: db
      type: StatefulSet
      perCluster: true
      template:
        spec:
          containers:
            - {name: main, image: "db:1", env: [{name: PASSWORD, valueFrom: {secretKeyRef: {name: password, key: password}}}]}
      service: {clusterIP: None, ports: [{port: 5432}]}
    - name: web
      replicas: 2
      dependsOn: [migrate, db]
      configs: [{name: site, mountPath: /www, files: {index.html: Hello}}]
      strategy: {type: Recreate}
      disruptionBudget: {maxUnavailable: 1}
      service: {ports: [{port: 80, targetPort: 8080}]}
      template:
        metadata: {labels: {team: shop}, annotations: {scrape: "true"}}
        spec:
          containers:
            - name: main
              image: "web:1"
              envFrom: [{configMapRef: {name: settings}}, {secretRef: {name: keys}}]
              ports: [{containerPort: 8080}]
              readinessProbe: {httpGet: {path: /, port: 8080}}
              resources: {requests: {cpu: "0.1", memory: 64Mi}}
    - name: worker
      autoscaling: {minReplicas: 1, maxReplicas: 3}
      template: {spec: {containers: [{name: main, image: "worker:1"}]}}
---
apiVersion: nave.dev/v1alpha1
kind: ClusterBundle
metadata: {name: policy}
spec:
  placement: {clusters: [spoke-1]}
  manifests:
    - apiVersion: rbac.authorization.k8s.io/v1
      kind: ClusterRole
      metadata: {name: policy}
      rules: [{apiGroups: [""], resources: [nodes], verbs: [get]}]
---
apiVersion: nave.dev/v1alpha1
kind: Bundle
metadata: {name: plain}
spec:
  placement: {clusters: [spoke-1]}
  dependsOn: [{kind: ClusterBundle, name: policy}]
  select:
    - {apiVersion: v1, kind: ConfigMap, labelSelector: {matchLabels: {app: plain}}}
    - {apiVersion: v1, kind: Secret, name: password}
  manifestsFrom: [{kind: ConfigMap, name: parts}]
  overrides:
    - target: {kind: Deployment}
      merge: {spec: {replicas: 2}}
  health: [{apiVersion: v1, kind: ConfigMap, ready: has(self.data)}]
  statusFields: [{name: ready, target: {kind: Deployment, name: plain}, jsonPath: .status.readyReplicas}]
  manifests:
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {name: plain, annotations: {nave.dev/wave: "1"}}
      spec:
        selector: {matchLabels: {app: plain}}
        template:
          metadata: {labels: {app: plain}}
          spec: {containers: [{name: main, image: "plain:1"}]}
    - apiVersion: batch/v1
      kind: Job
      metadata: {name: seed}
      spec:
        template: {spec: {restartPolicy: Never, containers: [{name: main, image: "seed:1"}]}}
---
apiVersion: nave.dev/v1alpha1
kind: Bundle
metadata: {name: leaving}
spec:
  placement: {clusters: [spoke-1]}
  manifests: [{apiVersion: v1, kind: ConfigMap, metadata: {name: leaving}}]
---
apiVersion: nave.dev/v1alpha1
kind: Monitor
metadata: {name: all}
spec:
  placement: {clusters: [spoke-1]}
  selector: {}
---
apiVersion: nave.dev/v1alpha1
kind: WorkerPool
metadata: {name: shells}
spec:
  placement: {clusters: [spoke-1]}
  maxWorkers: 2
  template:
    spec:
      containers: [{name: main, image: "shell:1", envFrom: [{configMapRef: {name: settings}}]}]
---
apiVersion: nave.dev/v1alpha1
kind: Session
metadata: {name: debug}
spec:
  poolName: shells
  ttl: 900000h
  env: [{name: EDITOR, value: vi}]
---
apiVersion: nave.dev/v1alpha1
kind: Workflow
metadata: {name: quick}
spec:
  webhook: {secretName: password, key: password}
  steps: [{name: only, container: {image: "step:1"}}]
---
apiVersion: nave.dev/v1alpha1
kind: WorkflowRun
metadata: {name: done}
spec: {workflowName: quick}
---
apiVersion: nave.dev/v1alpha1
kind: Workflow
metadata: {name: slow}
spec:
  timeout: 900000h
  parameters: [{name: day}]
  steps:
    - {name: first, container: {image: "step:1"}}
    - name: held
      dependsOn: [first]
      template:
        metadata: {labels: {testbed.nave.dev/manual: "true"}}
        spec: {containers: [{name: main, image: "step:1"}]}
    - name: last
      dependsOn: [held]
      inputs: [{env: DAY, parameter: day}]
      container: {image: "step:1", envFrom: [{secretRef: {name: password}}]}
---
apiVersion: nave.dev/v1alpha1
kind: WorkflowRun
metadata: {name: going}
spec: {workflowName: slow, parameters: {day: monday}}
