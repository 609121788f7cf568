# Makes the Prometheus operator scrape every replica of the hub.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: nave-hub
  namespace: nave-system
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: nave
      app.kubernetes.io/component: hub
  podMetricsEndpoints:
    - port: metrics
      # nave's own label "namespace" names a tenant, and must not be overwritten with the namespace of the hub's pod.
      honorLabels: true
