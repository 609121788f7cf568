# The shape of a ShardingSphere proxy, with BusyBox standing in: one component, its configuration and a load balancer.
# On a cluster that has no load balancers the Service gets no external address, and its node port still works.
apiVersion: nave.dev/v1alpha1
kind: App
metadata:
  name: sharding
spec:
  placement:
    replicaMode: Divide
  components:
    - name: proxy
      autoscaling:
        minReplicas: 3
        maxReplicas: 12
        metrics:
          - type: Resource
            resource:
              name: cpu
              target: {type: Utilization, averageUtilization: 70}
      strategy:
        rollingUpdate: {maxUnavailable: 0}
      configs:
        - name: rules
          mountPath: /conf
          files:
            orders.yaml: |
              databaseName: orders
              shards: 4
      template:
        spec:
          terminationGracePeriodSeconds: 1
          containers:
            - name: proxy
              image: busybox:1.37
              command: [httpd, -f, -p, "3307", -h, /conf]
              readinessProbe:
                tcpSocket: {port: 3307}
                periodSeconds: 1
              resources:
                requests: {cpu: 10m, memory: 16Mi}
      service:
        type: LoadBalancer
        ports: [{port: 3307}]
      disruptionBudget: {maxUnavailable: 1}
