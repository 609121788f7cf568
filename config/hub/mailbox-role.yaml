# What an agent may do in its own mailbox, where a RoleBinding grants it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: nave-mailbox
  labels:
    app.kubernetes.io/name: nave
rules:
  - apiGroups: [nave.dev]
    resources: [assignments, serviceindexes, servicelinks]
    verbs: [get, list, watch]
  - apiGroups: [nave.dev]
    resources: [assignments/status, serviceindexes/status, servicelinks/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [nave-heartbeat]
    verbs: [patch]
  - apiGroups: [""]
    resources: [serviceaccounts/token]
    resourceNames: [nave-agent]
    verbs: [create]
  # Lets an agent follow a planned change of the hub's certificate authority.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [kube-root-ca.crt]
    verbs: [get, list, watch]
