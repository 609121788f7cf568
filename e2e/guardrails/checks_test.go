package guardrails_test

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"nave.dev/nave/e2e/internal/rig"
)

// front is what the agents take for their Prometheus. It passes a namespace's queries to that test's own server, if it has one.
type front struct {
	byNamespace sync.Map
}

var prometheusFront front

func (f *front) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	namespace, _, _ := strings.Cut(strings.TrimPrefix(request.URL.Path, "/"), "/")
	if server, has := f.byNamespace.Load(namespace); has {
		http.StripPrefix("/"+namespace, httputil.NewSingleHostReverseProxy(server.(*url.URL))).ServeHTTP(w, request)
		return
	}
	http.Error(w, "no server", http.StatusBadGateway)
}

// startPrometheus runs a real Prometheus that scrapes whatever the result holds.
func startPrometheus(s rig.Scene) *atomic.Value {
	s.T.Helper()
	var metrics atomic.Value
	metrics.Store("")
	exporter := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain; version=0.0.4")
		fmt.Fprintln(w, metrics.Load())
	}))
	s.T.Cleanup(exporter.Close)
	dir := s.T.TempDir()
	config := fmt.Sprintf("scrape_configs: [{job_name: shop, scrape_interval: 250ms, static_configs: [{targets: ['%s']}]}]", exporter.Listener.Addr())
	free, err := (&net.ListenConfig{}).Listen(s.T.Context(), "tcp", "127.0.0.1:0")
	rig.Must(s.T, err)
	rig.Must(s.T, free.Close(), os.WriteFile(filepath.Join(dir, "config.yaml"), []byte(config), 0o600))
	server := exec.CommandContext(s.T.Context(), "prometheus",
		"--config.file", filepath.Join(dir, "config.yaml"), "--storage.tsdb.path", dir, "--web.listen-address", free.Addr().String())
	rig.Must(s.T, server.Start())
	s.T.Cleanup(func() { _ = server.Wait() })
	prometheusFront.byNamespace.Store(s.Namespace, &url.URL{Scheme: "http", Host: free.Addr().String()})
	return &metrics
}

func checked(image, query string) string {
	return shop("{}", image, 1, fmt.Sprintf("rollout: {stages: [{name: canary, clusters: [%s], soak: 2s, checks: [{name: errors, query: %q, min: 0, max: 0.05}]}]}", eu, query))
}

func TestACheckWaitsWithoutAValuePassesWithinItsBoundsAndFailsTheRevisionBeyondThem(t *testing.T) {
	if _, err := exec.LookPath("prometheus"); err != nil {
		t.Skip("needs prometheus on the PATH")
	}
	t.Parallel()
	s := fleet.Scene(t)
	s.Apply(shop("{}", "web:1", 1))
	s.AwaitReady("app/shop")
	s.Apply(checked("web:2", "error_ratio"))
	awaitHeld(s, "web:2 web:1 web:1", "on "+eu+", the check errors has no answer from Prometheus")
	metrics := startPrometheus(s)
	awaitHeld(s, "web:2 web:1 web:1", "the check errors has no data")
	metrics.Store("error_ratio NaN")
	awaitHeld(s, "web:2 web:1 web:1", "the check errors is NaN")
	metrics.Store("error_ratio 0.01")
	for query, words := range map[string]string{"sum(error_ratio": "parse error", "error_ratio[1m]": "returns a range"} {
		s.Apply(checked("web:2", query))
		awaitHeld(s, "web:2 web:1 web:1", words)
	}
	s.Apply(checked("web:2", "error_ratio"))
	s.AwaitReady("app/shop")
	rig.Must(t, rig.Equal("web:2 web:2 web:2", images(s)))

	metrics.Store("error_ratio{path=\"a\"} 0.01\nerror_ratio{path=\"b\"} 0.25")
	s.Apply(checked("web:3", "error_ratio"))
	s.AwaitStalled("app/shop", "RolledBack", "failed on cluster "+eu, "the check errors is 0.25, above its max of 0.05")
	awaitImages(s, "web:2 web:2 web:2")
	s.AwaitEvents("RolledBack", "is 0.25")
	rig.Must(t, rig.Equal([]string{"RolloutComplete", "RolledBack"}, milestones(s)))
}

func TestAStageWhosePrometheusDoesNotAnswerOutwaitsItsSoak(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	s.Apply(checked("web:1", "up"))
	s.AwaitNotReady("app/shop", "has no answer from Prometheus")
	s.AwaitHeartbeats(eu, 8)
	awaitHeld(s, "web:1 - -", "has no answer from Prometheus")
}
