# Follows github.com/kubernetes-sigs/mcs-api: pkg/apis/v1alpha1/serviceexport.go. Implementations differ in which conditions they write.
kinds:
  # Conflict is not a fault here: a change to the Service causes one until it has reached the last cluster.
  ServiceExport:
    stateless: true
    noStatus: true
    health:
      - {when: "status.condition('Valid') == 'False'", is: Degraded, says: it cannot be exported, detail: "status.why('Valid')"}
      # nave gives this reason on a cluster that an admin has not exposed. That is a choice, and no fault.
      - {when: "status.reason('Ready') == 'NotExposed'", is: Healthy}
      - when: >-
          status.condition('Ready') == '' && 'nave.dev/component' in self.metadata.labels
        is: Progressing
        says: the agent has not seen it yet
      - when: >-
          status.reason('Ready') == 'Pending' ||
          ['Valid', 'Ready'].exists(t, self.status.condition(t) != '' && status.condition(t) in ['', 'Unknown'])
        is: Progressing
        says: it is not exported yet
        detail: "status.why('Ready')"
      - conditions: [Ready]
    notes:
      - {when: "status.reason('Ready') == 'NotExposed'", says: "is not exported, since the SpokeCluster has no spec.network"}
      - {when: "status.condition('Conflict') == 'True'", says: differs from the exports of other clusters}
