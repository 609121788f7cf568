kinds:
  ServiceMonitor: {stateless: true, noStatus: true}
