# For public names, where external-dns's CRD is installed.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: nave-dns
  namespace: nave-system
  labels:
    app.kubernetes.io/name: nave
rules:
  - apiGroups: [externaldns.k8s.io]
    resources: [dnsendpoints]
    verbs: [get, list, watch, create, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: nave-dns
  namespace: nave-system
  labels:
    app.kubernetes.io/name: nave
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: nave-dns}
subjects:
  - {kind: ServiceAccount, name: nave-hub, namespace: nave-system}
