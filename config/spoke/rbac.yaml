apiVersion: v1
kind: ServiceAccount
metadata:
  name: nave-spoke
  namespace: nave-system
  labels:
    app.kubernetes.io/name: nave
---
# A ClusterBundle may hold anything. For a namespaced resource the agent acts as a tenant instead.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: nave-spoke
  labels:
    app.kubernetes.io/name: nave
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects:
  - {kind: ServiceAccount, name: nave-spoke, namespace: nave-system}
