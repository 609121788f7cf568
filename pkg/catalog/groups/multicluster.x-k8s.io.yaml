# Follows github.com/kubernetes-sigs/mcs-api: pkg/apis/v1alpha1/serviceexport.go. Implementations differ in which conditions they write.
kinds:
  # Conflict is not a fault here: a change to the Service causes one until it has reached the last cluster.
  ServiceExport:
    stateless: true
    noStatus: true
    health:
      - {when: "status.condition('Valid') == 'False'", is: Degraded, says: it cannot be exported, detail: "status.why('Valid')"}
      - when: >-
          status.reason('Ready') == 'Pending' ||
          ['Valid', 'Ready'].exists(t, self.status.condition(t) != '' && status.condition(t) in ['', 'Unknown'])
        is: Progressing
        says: it is not exported yet
      - conditions: [Ready]
