# Kubernetes keeps a ClusterBundle's events in the namespace default, whose tenants may write Events. They must not put words
# into the mouth of a Notifier in nave-system. The rule names a right and not a user, since the hub may run under any name.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: nave-milestones
  labels:
    app.kubernetes.io/name: nave
spec:
  failurePolicy: Fail
  matchConstraints:
    namespaceSelector:
      matchLabels: {kubernetes.io/metadata.name: default}
    objectSelector:
      matchLabels: {nave.dev/milestone: "true"}
    resourceRules:
      - apiGroups: ["", events.k8s.io]
        apiVersions: ["*"]
        operations: [CREATE, UPDATE, DELETE]
        resources: [events]
  validations:
    - expression: authorizer.group('nave.dev').resource('clusterbundles').subresource('status').check('patch').allowed()
      reason: Forbidden
      message: in the namespace default, only nave's hub writes Events with the label nave.dev/milestone
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: nave-milestones
  labels:
    app.kubernetes.io/name: nave
spec:
  policyName: nave-milestones
  validationActions: [Deny]
