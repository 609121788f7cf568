- {kind: GatewayClass, case: accepted, want: Healthy, status: {conditions: [{type: Accepted, status: "True"}]}}
- {kind: GatewayClass, case: the default status of an older CRD, want: Progressing, message: no controller,
   status: {conditions: [{type: Accepted, status: "False", reason: Waiting}]}}
- {kind: GatewayClass, case: bad parameters, want: Degraded,
   status: {conditions: [{type: Accepted, status: "False", reason: InvalidParameters}]}}
- {kind: Gateway, case: programmed, want: Healthy,
   status: {conditions: [{type: Accepted, status: "True"}, {type: Programmed, status: "True"}],
     listeners: [{name: web, conditions: [{type: Conflicted, status: "False"}, {type: Programmed, status: "True"}]}]}}
- {kind: ListenerSet, case: programmed, want: Healthy,
   status: {conditions: [{type: Accepted, status: "True"}, {type: Programmed, status: "True"}],
     listeners: [{name: web, conditions: [{type: Conflicted, status: "False"}, {type: Programmed, status: "True"}]}]}}
- {kind: Gateway, case: the default status, want: Progressing,
   status: {conditions: [{type: Accepted, status: Unknown, reason: Pending}, {type: Programmed, status: Unknown, reason: Pending}]}}
- {kind: ListenerSet, case: the default status, want: Progressing,
   status: {conditions: [{type: Accepted, status: Unknown, reason: Pending}, {type: Programmed, status: Unknown, reason: Pending}]}}
- {kind: Gateway, case: refused, want: Degraded, message: UnsupportedAddress,
   status: {conditions: [{type: Accepted, status: "False", reason: UnsupportedAddress}]}}
- {kind: Gateway, case: a listener lacks its certificate, want: Degraded, message: "tls: no Secret",
   status: {conditions: [{type: Programmed, status: "True"}],
     listeners: [{name: web, conditions: []},
     {name: tls, conditions: [{type: ResolvedRefs, status: "False", reason: InvalidCertificateRef, message: no Secret}]}]}}
- {kind: Gateway, case: listeners conflict, want: Degraded, message: "web: HostnameConflict",
   status: {conditions: [{type: Programmed, status: "True"}],
     listeners: [{name: web, conditions: [{type: Conflicted, status: "True", reason: HostnameConflict}]}]}}
- {kind: Gateway, case: its client certificate is missing, want: Degraded, message: reference,
   status: {conditions: [{type: Programmed, status: "True"}, {type: ResolvedRefs, status: "False", reason: InvalidClientCertificateRef}]}}
- {kind: Gateway, case: waiting for an address, want: Progressing, message: being set up,
   status: {conditions: [{type: Programmed, status: "False", reason: AddressNotAssigned}]}}
- {kind: Gateway, case: its address is taken, want: Degraded,
   status: {conditions: [{type: Programmed, status: "False", reason: AddressNotUsable}]}}
- {kind: Gateway, case: a listener is invalid, want: Degraded, message: web (Invalid),
   status: {conditions: [{type: Programmed, status: "True"}],
     listeners: [{name: web, conditions: [{type: Programmed, status: "False", reason: Invalid}]}]}}
- {kind: Gateway, case: a listener is pending, want: Progressing, message: a listener,
   status: {conditions: [{type: Programmed, status: "True"}],
     listeners: [{name: web, conditions: [{type: Programmed, status: "False", reason: Pending}]}]}}
- {kind: Gateway, case: programmed before the change, want: Progressing, message: not seen, generation: 2,
   status: {conditions: [{type: Programmed, status: "True", observedGeneration: 1}, {type: Ready, status: "True"}]}}
- {kind: Gateway, case: "an older release, ready", want: Healthy,
   status: {conditions: [{type: Scheduled, status: "True"}, {type: Ready, status: "True"}]}}
- {kind: Gateway, case: "an older release, not ready", want: Degraded,
   status: {conditions: [{type: Ready, status: "False", reason: ListenersNotValid}]}}
- {kind: HTTPRoute, case: accepted, want: Healthy, spec: {parentRefs: [{name: a}]},
   status: {parents: [{parentRef: {name: a}, conditions: [{type: Accepted, status: "True"}]}]}}
- {kind: GRPCRoute, case: accepted, want: Healthy, spec: {parentRefs: [{name: a}]},
   status: {parents: [{parentRef: {name: a}, conditions: [{type: Accepted, status: "True"}]}]}}
- {kind: TLSRoute, case: accepted, want: Healthy, spec: {parentRefs: [{name: a}]},
   status: {parents: [{parentRef: {name: a}, conditions: [{type: Accepted, status: "True"}]}]}}
- {kind: TCPRoute, case: accepted, want: Healthy, spec: {parentRefs: [{name: a}]},
   status: {parents: [{parentRef: {name: a}, conditions: [{type: Accepted, status: "True"}]}]}}
- {kind: UDPRoute, case: accepted, want: Healthy, spec: {parentRefs: [{name: a}]},
   status: {parents: [{parentRef: {name: a}, conditions: [{type: Accepted, status: "True"}]}]}}
- {kind: GRPCRoute, case: no parent has answered, want: Progressing, status: {parents: []}}
- {kind: TLSRoute, case: no parent has answered, want: Progressing, status: {parents: []}}
- {kind: TCPRoute, case: no parent has answered, want: Progressing, status: {parents: []}}
- {kind: UDPRoute, case: no parent has answered, want: Progressing, status: {parents: []}}
- {kind: HTTPRoute, case: one parent of two refuses, want: Degraded, message: b (NotAllowedByListeners),
   spec: {parentRefs: [{name: a}, {name: b}]},
   status: {parents: [{parentRef: {name: a}, conditions: [{type: Accepted, status: "True"}]},
     {parentRef: {name: b}, conditions: [{type: Accepted, status: "False", reason: NotAllowedByListeners}]}]}}
- {kind: HTTPRoute, case: one parent of two is silent, want: Progressing, message: not every parent,
   spec: {parentRefs: [{name: a, namespace: east}, {name: a, namespace: west}]},
   status: {parents: [{parentRef: {name: a, namespace: east}, conditions: [{type: Accepted, status: "True"}]}]}}
- {kind: HTTPRoute, case: a former parent's refusal lingers, want: Healthy, generation: 2, spec: {parentRefs: [{name: a}]},
   status: {parents: [{parentRef: {name: a, namespace: east}, conditions: [{type: Accepted, status: "True", observedGeneration: 2}]},
     {parentRef: {name: b}, conditions: [{type: Accepted, status: "False", observedGeneration: 1}]}]}}
- {kind: HTTPRoute, case: accepted before the change, want: Progressing, generation: 2, spec: {parentRefs: [{name: a}]},
   status: {parents: [{parentRef: {name: a}, conditions: [{type: Accepted, status: "True", observedGeneration: 1}]}]}}
- {kind: HTTPRoute, case: no such backend, want: Degraded, message: BackendNotFound,
   status: {parents: [{conditions: [{type: Accepted, status: "True"}, {type: ResolvedRefs, status: "False", reason: BackendNotFound}]}]}}
- {kind: HTTPRoute, case: a rule was dropped, want: Degraded, message: rules are invalid,
   status: {parents: [{conditions: [{type: Accepted, status: "True"}, {type: PartiallyInvalid, status: "True"}]}]}}
- {kind: HTTPRoute, case: not programmed, want: Progressing, message: not programmed,
   status: {parents: [{conditions: [{type: Accepted, status: "True"}, {type: Programmed, status: Unknown}]}]}}
- {kind: BackendTLSPolicy, case: accepted, want: Healthy, status: {ancestors: [{conditions: [{type: Accepted, status: "True"}]}]}}
- {kind: BackendTLSPolicy, case: no gateway uses it, want: Progressing, status: {ancestors: []}}
- {kind: BackendTLSPolicy, case: one gateway is behind, want: Progressing, generation: 2,
   status: {ancestors: [{conditions: [{type: Accepted, status: "True", observedGeneration: 2}]},
     {conditions: [{type: Accepted, status: "True", observedGeneration: 1}]}]}}
- {kind: BackendTLSPolicy, case: in conflict, want: Degraded, message: Conflicted,
   status: {ancestors: [{conditions: [{type: Accepted, status: "False", reason: Conflicted}]}]}}
- {kind: BackendTLSPolicy, case: a CA is missing, want: Degraded, message: reference,
   status: {ancestors: [{conditions: [{type: Accepted, status: "True"}, {type: ResolvedRefs, status: "False"}]}]}}
