# Follows github.com/kyverno/kyverno: api/kyverno and pkg/controllers/webhook/controller.go.
kinds:
  # Not stateless, since deleting a policy can delete what its rules generated.
  Policy: &policy
    health:
      # Older versions have only the field ready.
      - {when: "status.condition('Ready') == 'True' || (self.status.condition('Ready') == '' && status.ready)", is: Healthy}
      # Its reason is Failed, but it says only that the webhook lacks the policy so far.
      - {when: "status.condition('Ready') == 'False'", is: Progressing, says: it is not in Kyverno's webhook yet}
  ClusterPolicy: *policy
  # These get a status at their first run. They are not stateless, since they would delete things in another cluster.
  CleanupPolicy: {noStatus: true}
  ClusterCleanupPolicy: {noStatus: true}
  PolicyException: {stateless: true, noStatus: true}
  GlobalContextEntry: {stateless: true, noStatus: true}
