# Follows github.com/kubernetes-sigs/gateway-api: apis/v1.
kinds:
  GatewayClass:
    stateless: true
    health:
      - {when: "status.reason('Accepted') in ['Pending', 'Waiting']", is: Progressing, says: no controller has accepted it yet}
      - conditions: [Accepted]
  Gateway: &gateway
    stateless: true
    health:
      - when: status.condition('Accepted') == 'False' && !(status.reason('Accepted') in ['Pending', 'NotReconciled'])
        is: Degraded
        says: it is not accepted
        detail: status.why('Accepted')
      # The whole can be Programmed while one listener is broken.
      - when: >-
          status.listeners.exists(l, l.condition('Conflicted') == 'True' || l.condition('Detached') == 'True' ||
          ['Accepted', 'ResolvedRefs'].exists(t, l.condition(t) == 'False' && l.reason(t) != 'Pending'))
        is: Degraded
        says: a listener does not work
        detail: >-
          status.listeners.map(l, l.conditions.filter(c, c.type in ['Conflicted', 'Detached'] ? c.status == 'True' :
          c.type in ['Accepted', 'ResolvedRefs'] && c.status == 'False').map(c, l.name + ': ' + l.why(c.type))).filter(m, m != [])[0][0]
      - when: status.condition('ResolvedRefs') == 'False'
        is: Degraded
        says: a reference cannot be resolved
        detail: status.why('ResolvedRefs')
      # Ready is what Programmed was called in older versions.
      - when: >-
          [status.condition('Programmed') == '' ? 'Ready' : 'Programmed'].exists(t,
          status.condition(t) == 'False' && status.reason(t) in ['Pending', 'AddressNotAssigned'])
        is: Progressing
        says: it is being set up
        detail: "status.why(status.condition('Programmed') == '' ? 'Ready' : 'Programmed')"
      - when: >-
          status.condition('Programmed') == 'True' &&
          status.listeners.exists(l, l.condition('Programmed') == 'False' && l.reason('Programmed') != 'Pending')
        is: Degraded
        says: a listener cannot be programmed
        detail: status.listeners.filter(l, l.condition('Programmed') == 'False').map(l, l.name + ' (' + l.why('Programmed') + ')')[0]
      - when: status.condition('Programmed') == 'True' && status.listeners.exists(l, l.condition('Programmed') in ['False', 'Unknown'])
        is: Progressing
        says: a listener is not programmed yet
      - {when: "self.status.condition('Programmed') == '' && status.condition('Ready') == 'True'", is: Healthy}
      - when: self.status.condition('Programmed') == '' && status.condition('Ready') == 'False'
        is: Degraded
        says: it is not ready
        detail: status.why('Ready')
      - conditions: [Programmed]
  ListenerSet: *gateway
  HTTPRoute: &route
    stateless: true
    health:
      - when: status.parents.exists(p, p.condition('Accepted') == 'False' && p.reason('Accepted') != 'Pending')
        is: Degraded
        says: a parent refuses it
        detail: status.parents.filter(p, p.condition('Accepted') == 'False').map(p, p.parentRef.name + ' (' + p.why('Accepted') + ')')[0]
      - when: status.parents.exists(p, p.condition('ResolvedRefs') == 'False')
        is: Degraded
        says: a reference cannot be resolved
        detail: status.parents.filter(p, p.condition('ResolvedRefs') == 'False')[0].why('ResolvedRefs')
      - when: status.parents.exists(p, p.condition('PartiallyInvalid') == 'True')
        is: Degraded
        says: some of its rules are invalid
        detail: status.parents.filter(p, p.condition('PartiallyInvalid') == 'True')[0].why('PartiallyInvalid')
      # Not a standard condition of a route, but some implementations add it.
      - when: status.parents.exists(p, p.condition('Programmed') in ['False', 'Unknown'])
        is: Progressing
        says: a parent has not programmed it
        detail: status.parents.filter(p, p.condition('Programmed') in ['False', 'Unknown'])[0].why('Programmed')
      # This goes by the spec's parents: one that does not exist gets no entry, and the entry of a former one may linger.
      - when: >-
          status.parents.exists(p, p.condition('Accepted') == 'True') &&
          self.spec.?parentRefs.orValue([]).all(r, status.parents.exists(p,
          p.parentRef.name == r.name && p.condition('Accepted') == 'True' &&
          ['namespace', 'sectionName', 'port'].all(f, !(f in r) || !(f in p.parentRef) || r[f] == p.parentRef[f])))
        is: Healthy
      - {when: "has(status.parents)", is: Progressing, says: not every parent has accepted it yet}
  GRPCRoute: *route
  TLSRoute: *route
  TCPRoute: *route
  UDPRoute: *route
  BackendTLSPolicy:
    stateless: true
    health:
      - when: status.ancestors.exists(a, a.condition('Accepted') == 'False')
        is: Degraded
        says: a gateway refuses it
        detail: status.ancestors.filter(a, a.condition('Accepted') == 'False')[0].why('Accepted')
      - when: status.ancestors.exists(a, a.condition('ResolvedRefs') == 'False')
        is: Degraded
        says: a reference cannot be resolved
        detail: status.ancestors.filter(a, a.condition('ResolvedRefs') == 'False')[0].why('ResolvedRefs')
      - {when: "size(status.ancestors) > 0 && status.ancestors.all(a, a.condition('Accepted') == 'True')", is: Healthy}
  ReferenceGrant: {stateless: true, noStatus: true}
