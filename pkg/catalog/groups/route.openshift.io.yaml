# Follows github.com/openshift/api: route/v1/types.go.
kinds:
  Route:
    stateless: true
    health:
      - when: status.ingress.exists(i, i.condition('Admitted') == 'False')
        is: Degraded
        says: a router refuses it
        detail: status.ingress.filter(i, i.condition('Admitted') == 'False')[0].why('Admitted')
      - {when: "size(status.ingress) > 0 && status.ingress.all(i, i.condition('Admitted') == 'True')", is: Healthy}
