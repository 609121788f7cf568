package gateway

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"nave.dev/nave/pkg/access"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/tunnel"
)

func TestASpokesRedirectStaysOnThatSpoke(t *testing.T) {
	for location, want := range map[string]string{
		"/openapi/v3/api/v1?hash=2":       "/clusters/eu/openapi/v3/api/v1?hash=2",
		"web/":                            "/clusters/eu/api/v1/web/",
		"/clusters/us/api/v1/nodes":       "/clusters/eu/clusters/us/api/v1/nodes",
		"/../us/api/v1/nodes":             "/clusters/eu/us/api/v1/nodes",
		"/%2e%2e/us/api/v1/nodes":         "/clusters/eu/us/api/v1/nodes",
		"https://127.0.0.1:1/clusters/us": "",
		"//us/api":                        "",
	} {
		answer := &http.Response{Header: http.Header{"Location": {location}}, Request: httptest.NewRequestWithContext(t.Context(), http.MethodGet, "http://eu/api/v1/pods", nil)}
		if err := confine(answer, "eu"); (err != nil) != (want == "") || (err == nil && answer.Header.Get("Location") != want) {
			t.Errorf("%s: got %s and %v", location, answer.Header.Get("Location"), err)
		}
	}
}

func TestNoNumberOfWatchesUsesUpAnotherShare(t *testing.T) {
	limits, watch := newRequestLimits(), access.Request{Follows: true}
	may := func(b bearer, cluster string, asked access.Request) bool {
		free, err := limits.take(b, cluster, asked)
		if err == nil {
			free()
		}
		return err == nil
	}
	user := func(namespace string, token int) bearer {
		return bearer{namespace: namespace, account: []string{tunnel.ViewAccount, tunnel.ExecAccount}[token%2], id: fmt.Sprint(token)}
	}
	flood := func(namespace string, tokens int) {
		for i := range tokens * 2 * maxRequestsOfToken {
			_, _ = limits.take(user(namespace, i%tokens), "eu", watch)
		}
	}
	check := func(what string, holds bool) {
		t.Helper()
		if !holds {
			t.Error("want that", what)
		}
	}
	flood("a", 1)
	check("one token is limited", !may(user("a", 0), "eu", watch))
	check("a colleague still watches", may(user("a", 99), "eu", watch))
	flood("a", 20)
	check("one namespace is limited", !may(user("a", 99), "eu", watch))
	for i := range maxRequestsOfTenants/maxRequestsOfNamespace - 1 {
		check("there is room for another tenant", may(user("b", 0), "eu", watch))
		flood(fmt.Sprint("other-", i), 20)
	}
	check("the tenants are limited", !may(user("b", 0), "eu", watch))
	check("the fleet's roles still watch", may(bearer{namespace: names.SystemNamespace, account: tunnel.FleetViewerAccount}, "eu", watch))
	check("another cluster is free", may(user("a", 0), "us", watch))
	check("lists go on", may(user("a", 0), "eu", access.Request{}))
	check("terminals open", may(user("a", 0), "eu", access.Request{Resource: "pods", Subresource: "exec"}))
}
