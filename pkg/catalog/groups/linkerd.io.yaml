# Follows github.com/linkerd/linkerd2: charts/linkerd-crds/templates. This covers policy.linkerd.io too.
subgroups: true
kinds:
  ServiceProfile: &settings {stateless: true, noStatus: true}
  Server: *settings
  ServerAuthorization: *settings
  AuthorizationPolicy: *settings
  MeshTLSAuthentication: *settings
  NetworkAuthentication: *settings
  EgressNetwork: {stateless: true}
  HTTPLocalRateLimitPolicy: {stateless: true}
  HTTPRoute:
    stateless: true
    health:
      - when: status.parents.exists(p, p.conditions.exists(c, c.type in ['Accepted', 'ResolvedRefs'] && c.status == 'False'))
        is: Degraded
        says: a parent or a backend cannot be used
        detail: status.parents.map(p, p.conditions.filter(c, c.status == 'False').map(c, p.why(c.type))).filter(m, m != [])[0][0]
      - {when: "size(status.parents) > 0 && status.parents.all(p, p.condition('Accepted') == 'True')", is: Healthy}
