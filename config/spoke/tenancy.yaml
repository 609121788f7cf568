# What a namespaced resource may do on this cluster, in its own namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: nave-tenant
  labels:
    app.kubernetes.io/name: nave
aggregationRule:
  clusterRoleSelectors:
    - matchLabels:
        rbac.authorization.k8s.io/aggregate-to-admin: "true"
    - matchLabels:
        nave.dev/aggregate-to-tenant: "true"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: nave-tenant-exports
  labels:
    app.kubernetes.io/name: nave
    nave.dev/aggregate-to-tenant: "true"
rules:
  - apiGroups: [multicluster.x-k8s.io]
    resources: [serviceexports]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [multicluster.x-k8s.io]
    resources: [serviceimports]
    verbs: [get, list, watch]
