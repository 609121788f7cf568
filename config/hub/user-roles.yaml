apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: nave-viewer
  labels:
    app.kubernetes.io/name: nave
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [nave.dev]
    resources: [apps, bundles, workerpools, workerpools/scale, monitors, sessions, workflows, workflowruns, notifiers]
    verbs: [get, list, watch]
  - apiGroups: [nave.dev]
    resources: [apps/status, bundles/status, workerpools/status, monitors/status, sessions/status, workflows/status, workflowruns/status]
    verbs: [get]
  - apiGroups: [nave.dev]
    resources: [approvals, fleetquotas]
    verbs: [get, list, watch]
  # Whoever may request this token may read the namespace on the spokes, except for Secrets.
  - apiGroups: [""]
    resources: [serviceaccounts/token]
    resourceNames: [nave-view]
    verbs: [create]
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
    resources: [apps, bundles, workerpools, workerpools/scale, monitors, sessions, workflows, workflowruns, notifiers]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
  # Whoever may request a token of nave-exec may use `nave shell`, `nave exec`, `nave cp` and `nave port-forward`.
  - apiGroups: [""]
    resources: [serviceaccounts/token]
    resourceNames: [nave-view, nave-exec]
    verbs: [create]
---
# Bind it with a ClusterRoleBinding for every resource, or with a RoleBinding for those of one namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: nave-approver
  labels:
    app.kubernetes.io/name: nave
rules:
  - apiGroups: [nave.dev]
    resources: [approvals]
    verbs: [get, list, watch, create, delete]
  - apiGroups: [nave.dev]
    resources: [apps, bundles, clusterbundles, workerpools, workflows, workflowruns]
    verbs: [get, list, watch]
---
# Bind it with a ClusterRoleBinding for every cluster, or with a RoleBinding in nave-spoke-NAME for one.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: nave-fleet-viewer
  labels:
    app.kubernetes.io/name: nave
rules:
  - apiGroups: [nave.dev]
    resources: [spokeclusters]
    verbs: [get, list, watch]
  # Whoever may request this token may read the spokes' API servers, except for Secrets.
  - apiGroups: [""]
    resources: [serviceaccounts/token]
    resourceNames: [nave-fleet-viewer]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: nave-fleet-admin
  labels:
    app.kubernetes.io/name: nave
rules:
  - apiGroups: [nave.dev]
    resources: [spokeclusters]
    verbs: [get, list, watch]
  # Whoever may request a token of nave-fleet-admin is cluster-admin of the spokes.
  - apiGroups: [""]
    resources: [serviceaccounts/token]
    resourceNames: [nave-fleet-viewer, nave-fleet-admin]
    verbs: [create]
