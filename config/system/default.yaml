# On a spoke. It is not part of the chart, since Helm cannot own this namespace.
apiVersion: v1
kind: Namespace
metadata:
  name: default
  labels:
    nave.dev/tenant: "true"
