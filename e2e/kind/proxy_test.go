//go:build kind

package kind_test

import (
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"

	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
)

// serving returns a scene whose App shop logs a line, and serves a page on port 8080.
func serving(t *testing.T) rig.Scene {
	t.Helper()
	s := fleet.Scene(t)
	s.Apply(flow.App("shop", flow.On(prodA), flow.Components(flow.Component("web",
		running("echo started; echo hello >/tmp/index.html; httpd -f -p 8080 -h /tmp", "readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 1}")))))
	s.AwaitReady("app/shop")
	return s
}

// fetchThrough gets the page at the port that a command forwards.
func fetchThrough(t *testing.T, forwarder *rig.Command) string {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+strings.Fields(forwarder.AwaitLine("Forwarding from 127.0.0.1"))[2], nil)
	rig.Must(t, err)
	answer, err := http.DefaultClient.Do(request)
	rig.Must(t, err)
	defer answer.Body.Close()
	page, err := io.ReadAll(answer.Body)
	rig.Must(t, err, forwarder.Process.Signal(syscall.SIGINT), rig.Equal(0, forwarder.AwaitExit()))
	return string(page)
}

func TestKubectlDescribesFollowsEntersAndForwardsWithOnlyAHubLogin(t *testing.T) {
	t.Parallel()
	s := serving(t)
	viewer, editor := s.Grant("nave-fleet-viewer", ""), s.Grant("edit", s.Namespace)
	kubectl := func(as string, args ...string) []string {
		return append([]string{"proxy", as, "--cluster", prodA, "--", fleet.Kubectl()}, args...)
	}
	rig.Must(t, rig.Mentions(s.Nave(kubectl(viewer, "describe", "nodes")...), "Allocatable:", "shop-web-"))

	followed := s.StartNave(kubectl(viewer, "logs", "-f", "deploy/shop-web")...)
	followed.AwaitLine("started")
	s.Nave(kubectl(editor, "exec", "deploy/shop-web", "--", "sh", "-c", "echo later >/proc/1/fd/1")...)
	followed.AwaitLine("later")
	rig.Must(t, followed.Process.Signal(syscall.SIGTERM), rig.Expect(followed.AwaitExit() != 0, "kubectl was not interrupted"))

	noise := make([]byte, 3<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	echoed, err := s.TryNave(string(noise), kubectl(editor, "exec", "-i", "deploy/shop-web", "--", "sh", "-c", "cat; exit 42")...)
	rig.Must(t, rig.Fails(err, "exit status 42"), rig.Expect(echoed == string(noise), "got %d other bytes for %d", len(echoed), len(noise)))

	rig.Must(t, rig.Equal("hello\n", fetchThrough(t, s.StartNave(kubectl(editor, "port-forward", "deploy/shop-web", ":8080")...))),
		rig.Equal("hello\n", fetchThrough(t, s.StartNave("port-forward", editor, "app/shop", ":8080"))))
}

// The reader has to be slow for longer than the five seconds between the pings that Kubernetes' clients send.
func TestASlowReaderGetsAllOfACommandsOutput(t *testing.T) {
	t.Parallel()
	const size = 24 << 20
	s, command := serving(t), []string{"--", "head", "-c", strconv.Itoa(size), "/dev/zero"}
	for _, way := range [][]string{{"exec", "app/shop"}, {"proxy", "--cluster", prodA, "--", fleet.Kubectl(), "exec", "deploy/shop-web"}} {
		var reader slowReader
		running := s.StartNaveWith(func(c *rig.Command) error {
			c.Stdout, c.Stderr = &reader, c
			return c.Start()
		}, append(way, command...)...)
		defer func() { rig.Must(t, rig.Equal(0, running.AwaitExit()), rig.Equal(size, reader.got)) }()
	}
}

// slowReader takes 1.5 MB a second.
type slowReader struct{ got int }

func (r *slowReader) Write(data []byte) (int, error) {
	time.Sleep(time.Duration(len(data)) * time.Second / 1_500_000)
	r.got += len(data)
	return len(data), nil
}

func TestKubectlsTerminalFollowsItsSizeAndPassesCtrlC(t *testing.T) {
	t.Parallel()
	s := serving(t)
	shell, terminal := s.StartNaveInTerminal("proxy", "--cluster", prodA, "--", fleet.Kubectl(), "exec", "-it", "deploy/shop-web", "--", "sh", "-c", "while sleep 0.2; do stty size; done")
	shell.AwaitLine("30 100")
	rig.Must(t, pty.Setsize(terminal, &pty.Winsize{Rows: 40, Cols: 120}))
	shell.AwaitLine("40 120")
	shell.Type("\x03")
	rig.Must(t, rig.Equal(130, shell.AwaitExit()))
}

func TestHelmInstallsAndListsAsAnAdminOnly(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("helm"); err != nil {
		t.Skip("helm is not installed")
	}
	s, chart := serving(t), t.TempDir()
	rig.Must(t, os.Mkdir(filepath.Join(chart, "templates"), 0o755),
		os.WriteFile(filepath.Join(chart, "Chart.yaml"), []byte("{apiVersion: v2, name: notes, version: 1.0.0}"), 0o644),
		os.WriteFile(filepath.Join(chart, "templates", "notes.yaml"), []byte("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: notes}"), 0o644))
	proxy := []string{"proxy", s.Grant("nave-fleet-admin", ""), "--cluster", prodA}
	s.Nave(append(proxy, "--admin", "--", "helm", "install", "by-hand", chart, "--wait")...)
	_, asReader := s.TryNave("", append(proxy, "--", "helm", "list")...)
	rig.Must(t, rig.Mentions(s.Nave(append(proxy, "--admin", "--", "helm", "list")...), "by-hand", "deployed"), rig.Fails(asReader, "nave proxy --admin"))
}

func TestK9sOpensForAViewerOfOneNamespaceAndOfTheFleet(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("k9s"); err != nil {
		t.Skip("k9s is not installed")
	}
	s := serving(t)
	for as, view := range map[string][2]string{s.Grant("view", s.Namespace): {"pods", "shop-web-"}, s.Grant("nave-fleet-viewer", ""): {"nodes", "v1."}} {
		// Otherwise k9s would ask its makers for their latest version.
		home := t.TempDir()
		rig.Must(t, os.WriteFile(filepath.Join(home, "config.yaml"), []byte("k9s: {skipLatestRevCheck: true}"), 0o644))
		k9s, _ := s.StartNaveInTerminal("proxy", as, "--cluster", prodA, "--",
			"env", "TERM=xterm", "K9S_CONFIG_DIR="+home, "K9S_LOGS_DIR="+home, "k9s", "--splashless", "--headless", "--command", view[0])
		rig.Eventually(t, func() error { return rig.Mentions(k9s.Printed(), view[1]) })
		k9s.Type(":quit\r")
		rig.Must(t, rig.Equal(0, k9s.AwaitExit()))
	}
}
