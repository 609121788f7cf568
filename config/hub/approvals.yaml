# Nobody gives an approval in another's name. Who may approve at all is a matter of RBAC.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: nave-cluster-approvals
  labels:
    app.kubernetes.io/name: nave
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [nave.dev]
        apiVersions: ["*"]
        operations: [CREATE]
        resources: [approvals]
  validations:
    - expression: object.spec.by == request.userInfo.username
      reason: Forbidden
      message: spec.by must be your own user name; use nave rollout approve
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: nave-cluster-approvals
  labels:
    app.kubernetes.io/name: nave
spec:
  policyName: nave-cluster-approvals
  validationActions: [Deny]
---
# A name counts only beside the resource's UID, which nobody knows before the resource is created. So a create needs no check,
# and a restore from a backup is not refused.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: nave-stage-approvals
  labels:
    app.kubernetes.io/name: nave
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [nave.dev]
        apiVersions: ["*"]
        operations: [UPDATE]
        resources: [apps, bundles, clusterbundles, workerpools, monitors]
  matchConditions:
    - name: signed
      expression: object.metadata.?annotations[?'nave.dev/approved'].orValue('').contains('/by:')
  variables:
    - name: before
      expression: oldObject.metadata.?annotations[?'nave.dev/approved'].orValue('').split(',').map(entry, entry.trim())
    - name: user
      expression: request.userInfo.username.replace('%', '%25').replace(',', '%2C')
  validations:
    - expression: >-
        object.metadata.annotations['nave.dev/approved'].split(',').map(entry, entry.trim()).all(entry,
        !entry.contains('/by:') || entry in variables.before || entry.split('/by:', 2)[1] == variables.user)
      reason: Forbidden
      message: a new entry of the annotation nave.dev/approved can name no user but you; use nave rollout approve
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: nave-stage-approvals
  labels:
    app.kubernetes.io/name: nave
spec:
  policyName: nave-stage-approvals
  validationActions: [Deny]
