package localweb

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"

	"nave.dev/nave/pkg/tunnel"
)

func serve(t *testing.T) (origin, token string) {
	t.Helper()
	ctx, stop := context.WithCancel(t.Context())
	local, err := Listen(ctx, 0)
	if err != nil {
		t.Fatal(err)
	}
	local.HandleCall("POST /call", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) })
	origin, token, _ = strings.Cut(local.OfferDashboard(), "/#token=")
	ended := make(chan error)
	go func() { ended <- local.Serve(ctx) }()
	t.Cleanup(func() {
		stop()
		if err := <-ended; err != nil {
			t.Error(err)
		}
	})
	return origin, token
}

func ask(t *testing.T, method, address, host string, header http.Header) (int, http.Header, string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, address, nil)
	if err != nil {
		t.Fatal(err)
	}
	request.Host, request.Header = host, header
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return response.StatusCode, response.Header, string(body)
}

func TestACallNeedsTheLinksHostOriginAndToken(t *testing.T) {
	origin, token := serve(t)
	otherOrigin, otherToken := serve(t)
	if !strings.HasPrefix(origin, "http://127.0.0.1:") {
		t.Fatalf("the server is at %s", origin)
	}
	rebound := strings.Replace(origin, "http://127.0.0.1", "rebound.test", 1)
	for _, c := range []struct {
		reason, host, origin, token string
		want                        int
	}{
		{"the link's page", "", origin, token, http.StatusNoContent},
		{"no token", "", origin, "", http.StatusForbidden},
		{"another run's token", "", origin, otherToken, http.StatusForbidden},
		{"no origin", "", "", token, http.StatusForbidden},
		{"a page of another port", "", otherOrigin, token, http.StatusForbidden},
		{"a name that leads to the port", rebound, origin, token, http.StatusMisdirectedRequest},
	} {
		got, _, _ := ask(t, http.MethodPost, origin+"/call", c.host, http.Header{"Origin": {c.origin}, tunnel.TokenHeader: {c.token}})
		if got != c.want {
			t.Errorf("%s: got %d, want %d", c.reason, got, c.want)
		}
	}
}

func TestThePageHasAStrictPolicyAndNoSecret(t *testing.T) {
	origin, token := serve(t)
	code, header, body := ask(t, http.MethodGet, origin, "", http.Header{})
	if code != http.StatusOK || !strings.Contains(body, "dashboard.js") || strings.Contains(body, token) {
		t.Errorf("got %d and %s", code, body)
	}
	policy := header.Get("Content-Security-Policy")
	for _, part := range []string{"default-src 'none'", "frame-ancestors 'none'", "require-trusted-types-for 'script'"} {
		if !strings.Contains(policy, part) || strings.Contains(policy, "unsafe") {
			t.Errorf("want %s and nothing unsafe in %q", part, policy)
		}
	}
}
