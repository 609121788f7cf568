- {kind: Tenant, case: green, want: Healthy, status: {currentState: Initialized, healthStatus: green}}
- {kind: Tenant, case: first start, want: Progressing, status: {currentState: Waiting for Tenant to be healthy, healthStatus: red}}
- {kind: Tenant, case: an older operator, want: Healthy, status: {currentState: Initialized}}
- kind: Tenant
  case: a refused change
  want: Degraded
  message: Not Allowed
  status: {currentState: Pool Decommissioning Not Allowed, healthStatus: green}
- {kind: Tenant, case: red, want: Degraded, message: writes, status: {currentState: Initialized, healthStatus: red}}
- {kind: Tenant, case: yellow, want: Degraded, message: drives, status: {currentState: Initialized, healthStatus: yellow}}
