- {kind: HTTPRoute, case: accepted, want: Healthy, group: policy.linkerd.io,
   status: {parents: [{conditions: [{type: Accepted, status: "True"}]}]}}
- {kind: HTTPRoute, case: no such Server, want: Degraded, message: NoMatchingParent, group: policy.linkerd.io,
   status: {parents: [{conditions: [{type: Accepted, status: "False", reason: NoMatchingParent}]}]}}
