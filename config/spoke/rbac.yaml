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
---
# The users whom the agent impersonates for the holders of the hub's fleet roles. No rule can leave out Secrets, so the agent
# itself refuses those to a viewer, and also the subresources that lead into a pod or a node.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: nave-remote-viewer
  labels:
    app.kubernetes.io/name: nave
rules:
  - apiGroups: ["*"]
    resources: ["*"]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: nave-remote-viewer
  labels:
    app.kubernetes.io/name: nave
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: nave-remote-viewer}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: User, name: "nave:fleet-viewer"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: nave-remote-admin
  labels:
    app.kubernetes.io/name: nave
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: User, name: "nave:fleet-admin"}
