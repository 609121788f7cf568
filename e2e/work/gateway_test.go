package work_test

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/hack/testbed"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/tunnel"
)

// reached is what comes of a call that gets as far as a simulated node.
const reached = "simulated nodes"

func mint(s rig.Scene, account, audience string) string {
	s.T.Helper()
	rig.Await[corev1.ServiceAccount](s, account)
	granted, err := tunnel.Mint(s.T.Context(), s.Client(), client.ObjectKey{Namespace: s.Namespace, Name: account}, audience, 0)
	rig.Must(s.T, err)
	return granted.Token
}

// dial returns the status with which the gateway answers, and the call if it takes that.
func dial(s rig.Scene, path, token string) (int, *tunnel.Conn) {
	s.T.Helper()
	config, err := fleet.RESTConfig(testbed.Hub)
	rig.Must(s.T, err)
	route, err := tunnel.Find(s.T.Context(), config, s.Client())
	rig.Must(s.T, err)
	conn, err := route.Dial(s.T.Context(), path, token)
	if refusal, refused := errors.AsType[*tunnel.RefusedError](err); refused {
		return refusal.Code, nil
	}
	rig.Must(s.T, err)
	call := tunnel.NewConn(conn)
	s.T.Cleanup(call.Close)
	return http.StatusSwitchingProtocols, call
}

// ask makes a call, and returns the error that ends it.
func ask(s rig.Scene, path, token string, request tunnel.Request) string {
	s.T.Helper()
	code, call := dial(s, path, token)
	rig.Must(s.T, rig.Equal(http.StatusSwitchingProtocols, code))
	defer call.Close()
	rig.Must(s.T, call.Send(tunnel.Encode(tunnel.Ask, request)))
	for {
		frame, err := call.Next()
		if rig.Must(s.T, err); frame.Kind == tunnel.End {
			outcome, _ := tunnel.Decode[tunnel.Outcome](frame)
			return outcome.Error
		}
	}
}

func TestTheGatewayTakesATokenOnlyForWhatItIsFor(t *testing.T) {
	t.Parallel()
	s, other := warm(t, 2, 5), warm(t, 0, 1)
	mine, theirs := tunnel.SessionPath(open(s, "mine")), tunnel.SessionPath(open(s, "theirs"))
	pods, exec := tunnel.CallPath(s.Namespace, tunnel.Pods), tunnel.CallPath(s.Namespace, tunnel.Exec)
	view, enter, link := mint(s, tunnel.ViewAccount, tunnel.Gateway), mint(s, tunnel.ExecAccount, tunnel.Gateway), mint(s, tunnel.ExecAccount, tunnel.LinkAudience(mine))
	agent := mint(s.Mailbox(us), s.AgentAccount(us), tunnel.Gateway)
	ending := func(at time.Time) string {
		token, err := fleet.Reissue(testbed.Hub, enter, at)
		rig.Must(t, err)
		return token
	}
	const taken = http.StatusSwitchingProtocols
	for name, c := range map[string]struct {
		path, token string
		want        int
	}{
		"a view token, to view":               {pods, view, taken},
		"an exec token, to view":              {pods, enter, taken},
		"an exec token, to attach":            {mine, enter, taken},
		"a link, on its Session":              {mine, link, taken},
		"a token that is about to expire":     {exec, ending(time.Now().Add(5 * time.Minute)), taken},
		"no token":                            {pods, "", http.StatusUnauthorized},
		"nonsense":                            {pods, "a.b.c", http.StatusUnauthorized},
		"a token that has just expired":       {exec, ending(time.Now().Add(-time.Second)), http.StatusUnauthorized},
		"a token that expired long ago":       {exec, ending(time.Now().Add(-time.Hour)), http.StatusUnauthorized},
		"a token for another audience":        {exec, mint(s, tunnel.ExecAccount, "elsewhere"), http.StatusUnauthorized},
		"another namespace's token":           {pods, mint(other, tunnel.ExecAccount, tunnel.Gateway), http.StatusForbidden},
		"a view token, to exec":               {exec, view, http.StatusForbidden},
		"a view token, to attach":             {mine, view, http.StatusForbidden},
		"a link made of a view token":         {mine, mint(s, tunnel.ViewAccount, tunnel.LinkAudience(mine)), http.StatusForbidden},
		"a link, on another Session":          {theirs, link, http.StatusUnauthorized},
		"a link, to exec":                     {exec, link, http.StatusUnauthorized},
		"one spoke, as another":               {tunnel.UplinkPath(eu), agent, http.StatusForbidden},
		"a spoke, as a user":                  {pods, agent, http.StatusForbidden},
		"a user, as a spoke":                  {tunnel.UplinkPath(eu), enter, http.StatusForbidden},
		"a tenant, for the admins' resources": {tunnel.CallPath(names.SystemNamespace, tunnel.Pods), enter, http.StatusForbidden},
	} {
		if got, _ := dial(s, c.path, c.token); got != c.want {
			t.Errorf("%s: want %d, got %d", name, c.want, got)
		}
	}

	rig.Must(t, rig.Mentions(ask(s, mine, link, tunnel.Request{}), reached),
		rig.Mentions(ask(s, mine, link, tunnel.Request{Command: []string{"id"}}), "own command only"),
		rig.Mentions(ask(s, mine, link, tunnel.Request{Container: "sidecar"}), "first container"))
	s.Kubectl("delete", "session", "mine")
	open(s, "mine")
	rig.Must(t, rig.Mentions(ask(s, mine, link, tunnel.Request{}), "has been deleted"))
}

func TestACallReachesOnlyItsResourcesPodsAndLeavesAnEvent(t *testing.T) {
	t.Parallel()
	s := warm(t, 1, 5)
	s.Apply(flow.App("shop", flow.On(eu), flow.Components(flow.Component("web", flow.Pods("web:1")))))
	s.AwaitReady("app/shop")
	s.On(eu).Kubectl("run", "foreign", "--image=foreign:1")
	enter := func(kind, name, cluster, pod string) string {
		return ask(s, tunnel.CallPath(s.Namespace, tunnel.Exec), mint(s, tunnel.ExecAccount, tunnel.Gateway), tunnel.Request{
			Resource: v1alpha1.ResourceID{Kind: kind, Namespace: "default", Name: name}, Cluster: cluster, Pod: pod, Command: []string{"login", "hunter2"},
		})
	}
	web, idle := s.On(eu).Pods(rig.Of("web"))[0].Name, unclaimed(s.On(eu))[0].Name
	rig.Must(t,
		rig.Mentions(enter("App", "shop", eu, web), reached),
		rig.Mentions(enter("App", "shop", eu, "foreign"), "has no pod"),
		rig.Mentions(enter("App", "shop", eu, idle), "has no pod"),
		rig.Mentions(enter("App", "shop", us, web), "is not on the cluster"),
		rig.Mentions(enter("WorkerPool", "shells", eu, idle), "for Sessions only"),
		rig.Mentions(enter("ClusterBundle", "any", eu, web), "in this namespace"))
	events := strings.Join(s.Events("Exec"), "\n")
	rig.Must(t, rig.Mentions(events, "Ran login in "+web+" on "+eu, "nave-exec, token JTI="), rig.Expect(!strings.Contains(events, "hunter2"), "got %s", events))
	listed := s.Nave("pods")
	rig.Must(t, rig.Mentions(listed, web, idle), rig.Expect(!strings.Contains(listed, "foreign"), "got %s", listed))
}

func TestKubernetesOwnRolesDecideWhoMayLookAndWhoMayEnter(t *testing.T) {
	t.Parallel()
	s := warm(t, 1, 5)
	session := open(s, "debug")
	s.Kubectl("create", "rolebinding", "viewer", "--clusterrole=view", "--user=viewer")
	s.Kubectl("create", "rolebinding", "editor", "--clusterrole=edit", "--user=editor")
	rig.Eventually(t, func() error {
		_, err := s.TryNave("", "shell", "--as=editor")
		return rig.Fails(err, reached)
	})
	_, viewerErr := s.TryNave("", "shell", "debug", "--as=viewer")
	_, strangerErr := s.TryNave("", "pods", "--as=stranger")
	rig.Must(t, rig.Mentions(s.Nave("pods", "--as=viewer"), session.Status.Pod),
		rig.Fails(viewerErr, tunnel.ExecAccount, "forbidden"), rig.Fails(strangerErr, tunnel.ViewAccount, "forbidden"))

	deleted := rig.Get[corev1.ServiceAccount](s, tunnel.ExecAccount)
	s.Delete(deleted)
	rig.Await(s, tunnel.ExecAccount, func(again *corev1.ServiceAccount) error {
		return rig.Expect(again.UID != deleted.UID, "it is the same")
	})
}

func TestANamespaceHasOnlySoManyCallsOpen(t *testing.T) {
	t.Parallel()
	s := warm(t, 0, 1)
	path, token := tunnel.CallPath(s.Namespace, tunnel.Logs), mint(s, tunnel.ViewAccount, tunnel.Gateway)
	var last *tunnel.Conn
	for range tunnel.MaxStreams / 2 {
		var code int
		code, last = dial(s, path, token)
		rig.Must(t, rig.Equal(http.StatusSwitchingProtocols, code))
		rig.Must(t, last.Send(tunnel.Encode(tunnel.Ask, tunnel.Request{Follow: true, Cluster: us})))
	}
	code, _ := dial(s, path, token)
	rig.Must(t, rig.Equal(http.StatusTooManyRequests, code))
	last.Close()
	rig.Eventually(t, func() error {
		code, _ := dial(s, path, token)
		return rig.Equal(http.StatusSwitchingProtocols, code)
	})
}

func TestADeadClusterIsNamedAndTunnelsComeBack(t *testing.T) {
	s := fleet.Scene(t)
	s.Apply(flow.Pool("{}", 1, 5, flow.Pods("shell:1")))
	s.AwaitReady("workerpool/shells")
	back := s.Silence(us)
	listed, err := s.TryNave("", "pods", "workerpool/shells")
	rig.Must(t, rig.Fails(err, us+": the cluster is not Ready"), rig.Mentions(listed, eu))

	back()
	s.Stop(testbed.Hub)()
	rig.Eventually(t, func() error {
		listed, err := s.TryNave("", "pods", "-A", "-o", "json")
		return errors.Join(err, rig.Mentions(listed, `"cluster": "`+eu, `"cluster": "`+us))
	})
}

func TestAPageFromAnotherOriginCannotUseTheLocalPort(t *testing.T) {
	t.Parallel()
	s := warm(t, 1, 5)
	session := open(s, "debug")
	link := s.StartNave("shell", "debug", "--web").AwaitLine("http://")
	origin, _, _ := strings.Cut(link, "/terminal/")
	secret := link[strings.LastIndex(link, "/")+1:]
	for name, c := range map[string]struct {
		origin, host, secret string
		taken                bool
	}{
		"the link's own page": {origin, "", secret, true},
		"another origin":      {"https://other.example", "", secret, false},
		"a rebound name":      {"http://other.example", "other.example", secret, false},
		"no secret":           {origin, "", "guess", false},
	} {
		socket, _, err := websocket.Dial(t.Context(), origin+tunnel.SessionPath(session), &websocket.DialOptions{ //nolint:bodyclose // Dial closes it.
			Host: c.host, HTTPHeader: http.Header{"Origin": {c.origin}}, Subprotocols: []string{tunnel.Protocol, tunnel.TokenProtocol + c.secret},
		})
		if err == nil {
			_ = socket.CloseNow()
		}
		rig.Must(t, rig.Expect((err == nil) == c.taken, "%s: got the error %v", name, err))
	}
}
