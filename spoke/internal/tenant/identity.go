package tenant

import (
	"net/http"

	"k8s.io/client-go/transport"

	"nave.dev/nave/pkg/access"
)

// The users that config/spoke/rbac.yaml binds for the whole cluster.
const (
	fleetViewer = "nave:fleet-viewer"
	fleetAdmin  = "nave:fleet-admin"
)

// These keys appear in the spoke's audit log, under impersonatedUser.extra.
const (
	extraRole  = "nave.dev/hub-role"
	extraToken = "nave.dev/hub-token"
)

// userOf returns whom the agent impersonates in a namespace.
func userOf(namespace string) string {
	return "nave:tenant:" + namespace
}

// For returns Tenants whose requests are made for a user of the hub, and say so to the API server.
func (t Tenants) For(caller access.Caller) Tenants {
	t.caller = caller
	return t
}

// As returns a transport with the rights of a namespace's tenant. With no namespace, it has rights on the whole cluster.
func (t Tenants) As(namespace string, next http.RoundTripper) http.RoundTripper {
	if identity := t.identity(namespace); identity.UserName != "" {
		return transport.NewImpersonatingRoundTripper(identity, next)
	}
	return next
}

// identity is empty for the agent's own work on the whole cluster.
func (t Tenants) identity(namespace string) (identity transport.ImpersonationConfig) {
	switch role := t.caller.Role; {
	case namespace != "":
		identity.UserName = userOf(namespace)
	case role == access.View || role == access.FleetViewer:
		identity.UserName = fleetViewer
	case role == access.Edit || role == access.FleetAdmin:
		identity.UserName = fleetAdmin
	}
	if t.caller.Role != "" {
		identity.Extra = map[string][]string{extraRole: {string(t.caller.Role)}, extraToken: {t.caller.Token}}
	}
	return identity
}
