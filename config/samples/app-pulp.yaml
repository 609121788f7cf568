# The shape of Pulp, a content server, with BusyBox standing in for each part. The migration runs once for the whole
# fleet, so in real use the database is one that all clusters share, and the volume is ReadWriteMany.
apiVersion: v1
kind: Secret
metadata:
  name: pulp-admin
stringData:
  ADMIN_PASSWORD: change-me
---
apiVersion: nave.dev/v1alpha1
kind: App
metadata:
  name: pulp
spec:
  placement:
    clusterSelector:
      matchLabels: {tier: prod}
  generatedSecrets:
    - {name: pulp-database, keys: [DATABASE_PASSWORD]}
  manifests:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata:
        name: pulp-files
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 1Gi}
  components:
    - name: database
      type: StatefulSet
      storage:
        - {name: data, mountPath: /data, size: 1Gi}
      template:
        spec:
          terminationGracePeriodSeconds: 1
          containers:
            - name: database
              image: busybox:1.37
              command: [sh, -c, 'echo ok > /data/index.html && exec httpd -f -p 5432 -h /data']
              envFrom:
                - secretRef: {name: pulp-database}
              readinessProbe:
                tcpSocket: {port: 5432}
                periodSeconds: 1
      service:
        ports: [{port: 5432}]
    - name: cache
      template:
        spec:
          terminationGracePeriodSeconds: 1
          containers:
            - name: cache
              image: busybox:1.37
              command: [httpd, -f, -p, "6379"]
      service:
        ports: [{port: 6379}]
    - name: migrate
      type: Job
      job: {scope: Once}
      dependsOn: [database]
      template:
        spec:
          containers:
            - name: migrate
              image: busybox:1.37
              command: [sh, -c, 'until timeout 2 wget -qO- pulp-database:5432; do sleep 1; done; echo migrated']
              envFrom:
                - secretRef: {name: pulp-database}
    - name: api
      dependsOn: [migrate, cache]
      template:
        spec:
          terminationGracePeriodSeconds: 1
          containers:
            - name: api
              image: busybox:1.37
              command: [httpd, -f, -p, "24817", -h, /files]
              envFrom:
                - secretRef: {name: pulp-database}
                - secretRef: {name: pulp-admin}
              volumeMounts:
                - {name: files, mountPath: /files}
          volumes:
            - name: files
              persistentVolumeClaim: {claimName: pulp-files}
      service:
        ports: [{port: 24817}]
    - name: content
      dependsOn: [migrate]
      template:
        spec:
          terminationGracePeriodSeconds: 1
          containers:
            - name: content
              image: busybox:1.37
              command: [httpd, -f, -p, "24816", -h, /files]
              volumeMounts:
                - {name: files, mountPath: /files, readOnly: true}
          volumes:
            - name: files
              persistentVolumeClaim: {claimName: pulp-files}
      service:
        ports: [{port: 24816}]
    - name: worker
      dependsOn: [api]
      template:
        spec:
          terminationGracePeriodSeconds: 1
          containers:
            - name: worker
              image: busybox:1.37
              command: [sleep, infinity]
              envFrom:
                - secretRef: {name: pulp-database}
                - secretRef: {name: pulp-admin}
              volumeMounts:
                - {name: files, mountPath: /files}
          volumes:
            - name: files
              persistentVolumeClaim: {claimName: pulp-files}
    - name: web
      dependsOn: [api, content]
      configs:
        - name: site
          mountPath: /www
          files:
            index.html: The API is at pulp-api:24817, and the content at pulp-content:24816.
      template:
        spec:
          terminationGracePeriodSeconds: 1
          containers:
            - name: web
              image: busybox:1.37
              command: [httpd, -f, -p, "8080", -h, /www]
      service:
        ports: [{port: 80, targetPort: 8080}]
