apiVersion: v1
kind: Namespace
metadata:
  name: nave-system
  labels:
    app.kubernetes.io/name: nave
    pod-security.kubernetes.io/enforce: restricted
