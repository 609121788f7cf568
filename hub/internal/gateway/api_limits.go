package gateway

import (
	"fmt"

	"nave.dev/nave/pkg/access"
)

// How many requests of one class may be open on one cluster.
const (
	maxRequestsOfToken     = 128
	maxRequestsOfNamespace = 256
	maxRequestsOfTenants   = 2048
	maxRequestsOfFleetRole = 1024
)

// requestLimits shares a cluster's API server out. Watches, terminals and other requests are counted apart, so that no number
// of watches keeps anybody from a terminal or a list. One token gets only a part of what its namespace or its role has,
// and the tenants together cannot use up what the fleet's roles have.
type requestLimits struct {
	tokens, namespaces, tenants, fleetRoles *openLimit
}

func newRequestLimits() *requestLimits {
	return &requestLimits{
		tokens: newOpenLimit(maxRequestsOfToken), namespaces: newOpenLimit(maxRequestsOfNamespace),
		tenants: newOpenLimit(maxRequestsOfTenants), fleetRoles: newOpenLimit(maxRequestsOfFleetRole),
	}
}

// take counts one more request, and returns the function that ends it.
func (l *requestLimits) take(b bearer, cluster string, asked access.Request) (free func(), _ error) {
	class := "requests"
	if asked.Enters() {
		class = "terminals and forwarded ports"
	} else if asked.Follows {
		class = "watches and followed logs"
	}
	type share struct {
		*openLimit
		key, holder string
	}
	shares, users := []share{{l.tokens, b.holder() + " " + b.id, "this connection has"}}, "the users of "+b.holder()+" have"
	if b.caller().Role.WholeCluster() {
		shares = append(shares, share{l.fleetRoles, b.holder(), users})
	} else {
		shares = append(shares, share{l.namespaces, b.holder(), users}, share{l.tenants, "", "the tenants together have"})
	}
	var taken []func()
	free = func() {
		for _, end := range taken {
			end()
		}
	}
	for _, s := range shares {
		end := s.take(cluster + " " + class + " " + s.key)
		if end == nil {
			free()
			return nil, fmt.Errorf("%s %d %s open on %s, which is the limit", s.holder, s.limit, class, cluster)
		}
		taken = append(taken, end)
	}
	return free, nil
}
