- {kind: VirtualService, case: no status, want: Healthy, group: networking.istio.io}
- {kind: VirtualService, case: an error, want: Degraded, message: IST0101, group: networking.istio.io,
   status: {observedGeneration: "1", validationMessages: [{level: ERROR, type: {code: IST0101}}]}}
- {kind: Gateway, case: an error by number, want: Degraded, message: IST0101, group: networking.istio.io,
   status: {validationMessages: [{level: 3, code: IST0101}]}}
- {kind: AuthorizationPolicy, case: only a warning, want: Healthy, group: security.istio.io,
   status: {validationMessages: [{level: WARNING, type: {code: IST0127}}]}}
