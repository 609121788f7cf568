# Its pod turns ready once somebody makes the file /dev/shm/open.
apiVersion: nave.dev/v1alpha1
kind: App
metadata:
  name: shop
spec:
  placement: {clusters: [spoke-1]}
  rollout: {progressDeadline: {{ .Values.deadline | default "10m" }}}
  components:
    - name: web
      template:
        spec:
          terminationGracePeriodSeconds: 1
          containers:
            - name: web
              image: {{ .Values.image | default "busybox:1.37" }}
              imagePullPolicy: {{ .Values.pull | default "IfNotPresent" }}
              command: [sleep, infinity]
              readinessProbe:
                exec: {command: [test, -e, /dev/shm/open]}
                periodSeconds: 1
