# A resource, and after it the CRD and the operator that it needs.
apiVersion: example.com/v1
kind: Greeting
metadata: {name: hello, namespace: greeter}
spec: {to: world}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: greetings.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Greeting, plural: greetings}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: greeter, namespace: greeter}
spec:
  selector:
    matchLabels: {app: greeter}
  template:
    metadata:
      labels: {app: greeter}
    spec:
      containers:
        - {name: greeter, image: GREETER_IMAGE}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: greeter, namespace: greeter}
rules:
  - {apiGroups: [example.com], resources: [greetings, greetings/status], verbs: [watch, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: greeter, namespace: greeter}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: greeter}
subjects:
  - {kind: ServiceAccount, name: default, namespace: greeter}
---
apiVersion: v1
kind: Namespace
metadata: {name: greeter}
