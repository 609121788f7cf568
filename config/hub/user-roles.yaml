apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: nave-viewer
  labels:
    app.kubernetes.io/name: nave
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [nave.dev]
    resources: [apps, apps/status, bundles, bundles/status]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: nave-editor
  labels:
    app.kubernetes.io/name: nave
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
  - apiGroups: [nave.dev]
    resources: [apps, bundles]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
