apiVersion: v1
kind: ServiceAccount
metadata:
  name: nave-hub
  namespace: nave-system
  labels:
    app.kubernetes.io/name: nave
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: nave-hub
  labels:
    app.kubernetes.io/name: nave
rules:
  # Membership. Patching a SpokeCluster sets its finalizer. Each repeated join names a new ServiceAccount and its bindings.
  - apiGroups: [nave.dev]
    resources: [spokeclusters]
    verbs: [get, list, watch, patch]
  - apiGroups: [nave.dev]
    resources: [spokeclusters/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [""]
    resources: [serviceaccounts]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [list, watch, create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [nave-heartbeat]
    verbs: [get, patch, delete]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [rolebindings]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles]
    verbs: [delete]
  # Without the verb escalate, the hub can grant only what it holds itself, and the role nave-mailbox.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles, clusterrolebindings]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles]
    resourceNames: [nave-mailbox]
    verbs: [bind]

  # Dispatch.
  - apiGroups: [nave.dev]
    resources: [apps, bundles, clusterbundles, workerpools, monitors]
    verbs: [get, list, watch, patch]
  - apiGroups: [nave.dev]
    resources: [sessions]
    verbs: [get, list, watch, patch, delete]
  - apiGroups: [nave.dev]
    resources: [workflows]
    verbs: [get, list, watch]
  - apiGroups: [nave.dev]
    resources: [workflowruns]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [nave.dev]
    resources:
      - apps/status
      - apps/finalizers
      - bundles/status
      - bundles/finalizers
      - clusterbundles/status
      - clusterbundles/finalizers
      - workerpools/status
      - workerpools/finalizers
      - monitors/status
      - monitors/finalizers
      - sessions/status
      - sessions/finalizers
      - workflows/status
      - workflowruns/status
      - workflowruns/finalizers
    verbs: [update, patch]
  - apiGroups: [nave.dev]
    resources: [approvals]
    verbs: [get, list, watch, delete]
  - apiGroups: [nave.dev]
    resources: [fleetquotas]
    verbs: [get, list, watch]
  - apiGroups: [nave.dev]
    resources: [fleetquotas/status]
    verbs: [patch]
  - apiGroups: [nave.dev]
    resources: [assignments, assignments/status]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, watch, delete]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get, list, watch]
  - apiGroups: [apps]
    resources: [controllerrevisions]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: ["", events.k8s.io]
    resources: [events]
    verbs: [create, patch]

  # Exported Services.
  - apiGroups: [nave.dev]
    resources: [serviceindexes, servicelinks]
    verbs: [get, list, watch, create, patch, delete]

  # Notifiers.
  - apiGroups: [nave.dev]
    resources: [notifiers]
    verbs: [get, list, watch]
  - apiGroups: [nave.dev]
    resources: [notifiers/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [events]
    verbs: [list, watch]

  # The gateway.
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
  - nonResourceURLs: [/openid/v1/jwks]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: nave-hub
  labels:
    app.kubernetes.io/name: nave
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: nave-hub}
subjects:
  - {kind: ServiceAccount, name: nave-hub, namespace: nave-system}
---
# The kinds, beyond ConfigMaps and Secrets, that a Bundle may select on the hub.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: nave-hub-selectable
  labels:
    app.kubernetes.io/name: nave
aggregationRule:
  clusterRoleSelectors:
    - matchLabels:
        nave.dev/selectable: "true"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: nave-hub-selectable
  labels:
    app.kubernetes.io/name: nave
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: nave-hub-selectable}
subjects:
  - {kind: ServiceAccount, name: nave-hub, namespace: nave-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: nave-hub-election
  namespace: nave-system
  labels:
    app.kubernetes.io/name: nave
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [nave-hub]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: nave-hub-election
  namespace: nave-system
  labels:
    app.kubernetes.io/name: nave
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: nave-hub-election}
subjects:
  - {kind: ServiceAccount, name: nave-hub, namespace: nave-system}
