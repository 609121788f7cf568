package work_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/coder/websocket"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/pkg/tunnel"
)

// dashboard is a running `nave ui`, called as its page would.
type dashboard struct {
	*rig.Command
	t      *testing.T
	origin string
	header http.Header
}

func startDashboard(t *testing.T, s rig.Scene) dashboard {
	t.Helper()
	ui := s.StartNave("ui")
	origin, token, _ := strings.Cut(ui.AwaitLine("http://"), "/#token=")
	return dashboard{ui, t, origin, http.Header{"Origin": {origin}, tunnel.TokenHeader: {token}}}
}

// call returns the status code and the body.
func (d dashboard) call(method, path, body string) string {
	d.t.Helper()
	request, err := http.NewRequestWithContext(d.t.Context(), method, d.origin+path, strings.NewReader(body))
	rig.Must(d.t, err)
	request.Header = d.header
	response, err := http.DefaultClient.Do(request)
	rig.Must(d.t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	rig.Must(d.t, err)
	return fmt.Sprintf("%d %s", response.StatusCode, answer)
}

func TestTheDashboardSendsItsNamespacesStatusesAndNoSpec(t *testing.T) {
	t.Parallel()
	s, other := warm(t, 0, 1), warm(t, 0, 1)
	d := startDashboard(t, s)
	socket, _, err := websocket.Dial(t.Context(), d.origin+"/api/updates", &websocket.DialOptions{HTTPHeader: d.header}) //nolint:bodyclose // The library closes it.
	rig.Must(t, err)
	defer func() { _ = socket.CloseNow() }()
	socket.SetReadLimit(-1)
	var heard string
	hear := func(words ...string) {
		rig.Eventually(t, func() error {
			_, message, err := socket.Read(t.Context())
			rig.Must(t, err)
			heard += string(message)
			return rig.Mentions(heard, words...)
		})
	}
	hear(`"loading":false`, "WorkerPool/"+s.Namespace+"/shells "+eu)
	s.Apply(flow.App("shop", "{}", flow.Components(flow.Component("web", flow.Pods("web:1", "env: [{name: KEY, value: hunter2}]")))))
	hear("App/" + s.Namespace + "/shop " + us)
	s.Kubectl("delete", "app", "shop")
	hear(`"App/` + s.Namespace + `/shop":null`)
	rig.Must(t, rig.Expect(!strings.Contains(heard, "hunter2") && !strings.Contains(heard, other.Namespace), "got %s", heard))
}

func TestTheDashboardTakesOnlyItsOwnCallsAndDeletesItsSessionsWhenItEnds(t *testing.T) {
	t.Parallel()
	s := warm(t, 2, 5)
	kept, d := open(s, "kept"), startDashboard(t, s)
	named := func(name, fields string) string {
		return fmt.Sprintf(`{"namespace": %q, "name": %q%s}`, s.Namespace, name, fields)
	}
	const kind = `, "kind": "WorkerPool"`
	for _, c := range []struct{ call, body, want string }{
		{"explain", named("shells", kind), `"chosen":true`},
		{"explain", named("shells", `, "kind": "Secret"`), "422 unknown kind"},
		{"explain", named("../shells", kind), "422 name:"},
		{"explain", `{"namespace": "default", "name": "shells"` + kind + `}`, "shows " + s.Namespace + " only"},
		{"explain", named("shells", `, "colour": "red"`), `unknown field "colour"`},
		{"explain", named(strings.Repeat("x", 20_000), kind), "too large"},
		{"approve", named("shells", kind), "422 revision:"},
		{"approve", named("shells", kind+`, "revision": "old"`), "nothing was approved"},
		{"undo", named("shells", kind+`, "revision": "old"`), "nothing was undone"},
		{"usage", `{"by": "colour"}`, "422 use resource"},
		{"usage", `{"by": "cluster"}`, `"by":"cluster"`},
		{"end", named("kept", ""), "422 uid:"},
		{"end", named("kept", `, "uid": "0123"`), "422 end the Session"},
		{"open", named("shells", ""), `200 "shells-shell-`},
	} {
		rig.Must(t, rig.Mentions(d.call(http.MethodPost, "/api/"+c.call, c.body), c.want))
	}
	rig.Must(t, rig.Mentions(d.call(http.MethodGet, "/api/v1/namespaces", ""), "404"))

	s.AwaitWorkers("shells", v1alpha1.WorkerCounts{Idle: 2, Claimed: 2})
	rig.Must(t, d.Process.Signal(syscall.SIGINT), rig.Equal(0, d.AwaitExit()))
	rig.Eventually(t, func() error {
		return rig.Equal(kept.Name, s.Kubectl("get", "sessions", "-o", "jsonpath={.items[*].metadata.name}"))
	})
}
