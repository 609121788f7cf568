package work_test

import (
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/coder/websocket"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
)

func TestTheDashboardSendsItsNamespacesStatusesAndNoSpec(t *testing.T) {
	t.Parallel()
	s, other := warm(t, 0, 1), warm(t, 0, 1)
	d := s.StartDashboard()
	socket, _, err := websocket.Dial(t.Context(), d.Origin+"/api/updates", &websocket.DialOptions{HTTPHeader: d.Header}) //nolint:bodyclose // The library closes it.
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
	kept, d := open(s, "kept"), s.StartDashboard("--lock-namespace")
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
		{"usage", `{"namespace": "*", "by": "cluster"}`, "shows " + s.Namespace + " only"},
		{"hello", `{"namespace": "../x"}`, "422 namespace:"},
		{"namespaces", `{}`, `{"names":["` + s.Namespace + `"],"partial":false,"locked":true}`},
		{"resume", named("shells", kind+`, "revision": "old"`), "nothing was resumed"},
		{"diff", named("shells", kind+`, "to": "old"`), `422 the history has no revision "old"`},
		{"refusal", named("shells", kind+`, "action": "steer"`), `200 ""`},
		{"refusal", named("shells", kind+`, "action": "fly"`), "422 unknown action"},
		{"refusal", named("shells", `, "kind": "Secret", "action": "end"`), "422 unknown kind"},
		{"run", `{"namespace": "default", "name": "flow"}`, "shows " + s.Namespace + " only"},
		{"end", named("kept", ""), "422 uid:"},
		{"end", named("kept", `, "uid": "0123"`), "422 end the Session"},
		{"open", named("shells", ""), `200 "shells-shell-`},
	} {
		rig.Must(t, rig.Mentions(d.Call(http.MethodPost, "/api/"+c.call, c.body), c.want))
	}
	rig.Must(t, rig.Mentions(d.Call(http.MethodGet, "/api/v1/namespaces", ""), "404"))

	s.AwaitWorkers("shells", v1alpha1.WorkerCounts{Idle: 2, Claimed: 2})
	rig.Must(t, d.Process.Signal(syscall.SIGINT), rig.Equal(0, d.AwaitExit()))
	rig.Eventually(t, func() error {
		return rig.Equal(kept.Name, s.Kubectl("get", "sessions", "-o", "jsonpath={.items[*].metadata.name}"))
	})
}

func TestADiffCoversOverridesAndSettingsAndSaysWhatRightsKeepOut(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	s.Kubectl("create", "rolebinding", "viewer", "--clusterrole=view", "--user=viewer")
	admin, viewer := s.StartDashboard(), s.StartDashboard("--as=viewer")
	// change applies two revisions of a resource, and returns the call that compares them.
	change := func(kind, name string, spec func(value string) []string) string {
		var revisions []string
		for _, value := range []string{"first", "second"} {
			s.Apply(flow.Resource(kind, name, append(spec(value), "placement: {}")...))
			revisions = append(revisions, s.AwaitReady(kind+"/"+name).Revision)
		}
		return fmt.Sprintf(`{"kind": %q, "namespace": %q, "name": %q, "from": %q, "to": %q}`, kind, s.Namespace, name, revisions[0], revisions[1])
	}
	diff := func(d rig.Dashboard, call string) string { return d.Call(http.MethodPost, "/api/diff", call) }

	override := change("App", "shop", func(value string) []string {
		return []string{flow.Components(flow.Component("web", flow.Pods("web:1"))),
			"overrides: [{clusters: [" + us + "], merge: {" + flow.Components(flow.Component("web", flow.Pods("web:"+value))) + "}}]"}
	})
	rig.Must(t,
		rig.Mentions(diff(admin, override), `"clusters":["`+us+`"]`, "image: web:first", "image: web:second"),
		rig.Mentions(diff(viewer, override), "clusters that match", us, "image: web:second", "you may not read the clusters"))

	settings := change("Monitor", "watch", func(value string) []string {
		return []string{"minReady: 0", "selector: {matchLabels: {team: " + value + "}}"}
	})
	rig.Must(t, rig.Mentions(diff(admin, settings), `"kind":"Monitor"`, "first", "second"))

	secret := change("Bundle", "site", func(value string) []string {
		s.Apply(flow.Object("v1", "Secret", "login", "stringData: {password: hunter-"+value+"}"))
		return []string{"select: [{apiVersion: v1, kind: Secret, name: login}]", flow.List("manifests", "{apiVersion: v1, kind: ConfigMap, metadata: {name: "+value+"}}")}
	})
	shown := diff(admin, secret)
	rig.Must(t,
		rig.Mentions(shown, "password: (hidden, before)", "password: (hidden, after)", `"action":"delete"`),
		rig.Expect(!strings.Contains(shown, "hunter") && !strings.Contains(shown, "aHVudGVy"), "got %s", shown),
		rig.Mentions(diff(viewer, secret), "422", "which you may not read"))
}
