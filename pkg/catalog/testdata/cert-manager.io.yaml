- {kind: Certificate, case: issued, want: Healthy,
   status: {conditions: [{type: Ready, status: "True", reason: Ready, observedGeneration: 1}]}}
- {kind: Certificate, case: renewing while still valid, want: Healthy,
   status: {conditions: [{type: Ready, status: "True"}, {type: Issuing, status: "True", reason: Renewing}]}}
- {kind: Certificate, case: issued by server-side apply, want: Healthy,
   status: {conditions: [{type: Ready, status: "True"}, {type: Issuing, status: "False", reason: Issued}]}}
- {kind: Certificate, case: first issuance, want: Progressing, message: being issued,
   status: {conditions: [{type: Ready, status: "False", reason: DoesNotExist}, {type: Issuing, status: "True"}]}}
- {kind: Certificate, case: issuance failed, want: Degraded, message: rate limited,
   status: {conditions: [{type: Ready, status: "False", reason: DoesNotExist},
     {type: Issuing, status: "False", reason: Failed, message: rate limited}]}}
- {kind: Certificate, case: a due renewal failed, want: Degraded, message: last attempt,
   status: {renewalTime: "2026-03-01T00:00:00Z", lastFailureTime: "2026-03-02T00:00:00Z",
     conditions: [{type: Ready, status: "True"}, {type: Issuing, status: "False", reason: Failed}]}}
- {kind: Certificate, case: an early renewal failed, want: Healthy,
   status: {renewalTime: "2026-03-01T00:00:00Z", lastFailureTime: "2026-02-01T00:00:00Z",
     conditions: [{type: Ready, status: "True"}, {type: Issuing, status: "False", reason: Failed}]}}
- {kind: Certificate, case: a bad change was undone, want: Healthy, generation: 3,
   status: {conditions: [{type: Ready, status: "True", observedGeneration: 3},
     {type: Issuing, status: "False", reason: Failed, observedGeneration: 2}]}}
- {kind: Certificate, case: ready before the change, want: Progressing, message: not seen, generation: 2,
   status: {conditions: [{type: Ready, status: "True", observedGeneration: 1}]}}
- {kind: Certificate, case: expired, want: Degraded, message: expired,
   status: {conditions: [{type: Ready, status: "False", reason: Expired}, {type: Issuing, status: "True"}]}}
- {kind: CertificateRequest, case: signed, want: Healthy,
   status: {conditions: [{type: Approved, status: "True"}, {type: Ready, status: "True", reason: Issued}]}}
- {kind: CertificateRequest, case: only approved, want: Progressing, status: {conditions: [{type: Approved, status: "True"}]}}
- {kind: CertificateRequest, case: waiting for its issuer, want: Progressing, message: not signed,
   status: {conditions: [{type: Ready, status: "False", reason: Pending}]}}
- {kind: CertificateRequest, case: denied, want: Failed, message: no policy,
   status: {conditions: [{type: Denied, status: "True", message: no policy}]}}
- {kind: CertificateRequest, case: invalid, want: Failed, message: invalid,
   status: {conditions: [{type: InvalidRequest, status: "True"}]}}
- {kind: CertificateRequest, case: signing failed, want: Failed, message: will not,
   status: {conditions: [{type: Ready, status: "False", reason: Failed}]}}
- {kind: Issuer, case: ready, want: Healthy, status: {conditions: [{type: Ready, status: "True"}]}}
- {kind: ClusterIssuer, case: ready, want: Healthy, status: {conditions: [{type: Ready, status: "True"}]}}
- {kind: Issuer, case: no key, want: Degraded, message: ErrGetKeyPair,
   status: {conditions: [{type: Ready, status: "False", reason: ErrGetKeyPair}]}}
- {kind: ClusterIssuer, case: no key, want: Degraded, message: ErrGetKeyPair,
   status: {conditions: [{type: Ready, status: "False", reason: ErrGetKeyPair}]}}
