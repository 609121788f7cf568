# For publishing each SpokeCluster as a ClusterProfile, where that CRD is installed.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: nave-cluster-profiles
  namespace: nave-system
  labels:
    app.kubernetes.io/name: nave
rules:
  - apiGroups: [multicluster.x-k8s.io]
    resources: [clusterprofiles]
    verbs: [list, watch, create, patch, delete]
  - apiGroups: [multicluster.x-k8s.io]
    resources: [clusterprofiles/status]
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: nave-cluster-profiles
  namespace: nave-system
  labels:
    app.kubernetes.io/name: nave
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: nave-cluster-profiles}
subjects:
  - {kind: ServiceAccount, name: nave-hub, namespace: nave-system}
