- {kind: IstioOperator, case: installed, want: Healthy, status: {status: HEALTHY}}
- {kind: IstioOperator, case: "installed, by number", want: Healthy, status: {status: 3}}
- {kind: IstioOperator, case: installing, want: Progressing, status: {status: RECONCILING}}
- {kind: IstioOperator, case: broken, want: Degraded, message: error, status: {status: ERROR}}
- {kind: IstioOperator, case: blocked, want: Degraded, message: proxies remain,
   status: {status: ACTION_REQUIRED, message: proxies remain}}
