package tunnel

import (
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/coder/websocket"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"
)

// apiServer stands for a hub's proxy to its gateway, and counts the calls at one path. Like a real one, it offers HTTP/2.
func apiServer(t *testing.T, path string) (*rest.Config, *atomic.Int32) {
	t.Helper()
	var calls atomic.Int32
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != path {
			http.NotFound(w, r)
			return
		}
		calls.Add(1)
		if socket, err := websocket.Accept(w, r, &websocket.AcceptOptions{Subprotocols: []string{Protocol}}); err == nil {
			_ = socket.CloseNow()
		}
	}))
	server.EnableHTTP2 = true
	server.StartTLS()
	t.Cleanup(server.Close)
	authority, err := cert.EncodeCertificates(server.Certificate())
	if err != nil {
		t.Fatal(err)
	}
	return &rest.Config{Host: server.URL, TLSClientConfig: rest.TLSClientConfig{CAData: authority}}, &calls
}

const proxyPath = "/api/v1/namespaces/nave-system/services/https:nave-gateway:https/proxy/call"

func TestOnlyTheGatewaysOwnAnswerKeepsACallFromTheProxy(t *testing.T) {
	for _, code := range []int{200, 302, 401, 403, 404, 429, 502} {
		for _, own := range []bool{false, true} {
			published := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if r.URL.Path != "/call" {
					t.Errorf("a redirect was followed to %s", r.URL.Path)
				}
				if own {
					w.Header().Set(GatewayHeader, "1")
				}
				w.Header().Set("Location", "/login")
				w.WriteHeader(code)
			}))
			hub, calls := apiServer(t, proxyPath)
			conn, err := Route{Notice: Notice{Published: published.URL, Port: "8443"}, hub: hub}.Dial(t.Context(), "/call", "token")
			published.Close()
			refusal, _ := errors.AsType[*RefusedError](err)
			switch {
			case own && (refusal == nil || refusal.Code != code || calls.Load() > 0):
				t.Errorf("the gateway's own %d: got %v, after %d calls of the proxy", code, err, calls.Load())
			case !own && err != nil:
				t.Errorf("another's %d: got %v", code, err)
			case !own:
				_ = conn.Close()
			}
		}
	}
}

func TestAFailureOfBothWaysNamesBoth(t *testing.T) {
	published := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, strings.Repeat("log in first ", 80), http.StatusForbidden)
	}))
	defer published.Close()
	hub, _ := apiServer(t, "/elsewhere")
	_, err := Route{Notice: Notice{Published: published.URL, Port: "8443"}, hub: hub}.Dial(t.Context(), "/call", "token")
	if err == nil || !strings.Contains(err.Error(), "403") || !strings.Contains(err.Error(), "404") || len(err.Error()) > 600 {
		t.Errorf("got %v", err)
	}
}

func TestAHubOfTheFirstVersionIsReachedAtItsPlainService(t *testing.T) {
	hub, _ := apiServer(t, "/api/v1/namespaces/nave-system/services/nave-gateway/proxy/call")
	conn, err := Route{hub: hub}.Dial(t.Context(), "/call", "token")
	if err != nil {
		t.Fatal(err)
	}
	_ = conn.Close()
}

func TestACallThroughTheAPIServerPassesAnHTTPProxy(t *testing.T) {
	hub, _ := apiServer(t, proxyPath)
	var connects atomic.Int32
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		connects.Add(1)
		far, err := new(net.Dialer).DialContext(r.Context(), "tcp", strings.TrimPrefix(hub.Host, "https://"))
		if err != nil {
			t.Error(err)
			return
		}
		defer far.Close()
		near, _, _ := http.NewResponseController(w).Hijack()
		defer near.Close()
		_, _ = io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(far, near) }()
		_, _ = io.Copy(near, far)
	}))
	defer proxy.Close()
	hub.Proxy = func(*http.Request) (*url.URL, error) { return url.Parse(proxy.URL) }
	conn, err := Route{Notice: Notice{Port: "8443"}, hub: hub}.Dial(t.Context(), "/call", "token")
	if err != nil || connects.Load() != 1 {
		t.Fatalf("got %v, after %d connections through the proxy", err, connects.Load())
	}
	_ = conn.Close()
}
