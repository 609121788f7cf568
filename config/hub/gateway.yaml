# Only the leader holds the agents' tunnels, so it puts the label nave.dev/leader on its own pod.
apiVersion: v1
kind: Service
metadata:
  name: nave-gateway
  namespace: nave-system
  labels:
    app.kubernetes.io/name: nave
spec:
  selector:
    app.kubernetes.io/name: nave
    app.kubernetes.io/component: hub
    nave.dev/leader: "true"
  # The leader serves at once, even before its first readiness probe.
  publishNotReadyAddresses: true
  ports:
    - {name: https, port: 443, targetPort: gateway, protocol: TCP, appProtocol: https}
---
# ServiceAccounts may reach the gateway, which does nothing without a token of its own audience. Users come as nave-view.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: nave-gateway-caller
  namespace: nave-system
  labels:
    app.kubernetes.io/name: nave
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [nave-gateway]
    verbs: [get]
  - apiGroups: [""]
    resources: [services/proxy]
    resourceNames: ["https:nave-gateway:https"]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: nave-gateway-caller
  namespace: nave-system
  labels:
    app.kubernetes.io/name: nave
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: nave-gateway-caller}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:serviceaccounts"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: nave-gateway
  namespace: nave-system
  labels:
    app.kubernetes.io/name: nave
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [nave-gateway]
    verbs: [create, patch]
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: nave-gateway
  namespace: nave-system
  labels:
    app.kubernetes.io/name: nave
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: nave-gateway}
subjects:
  - {kind: ServiceAccount, name: nave-hub, namespace: nave-system}
