package work_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/tunnel"
)

// answer returns the output of a call that the gateway takes and answers.
func answer(s rig.Scene, token string, request tunnel.Request) (output string) {
	s.T.Helper()
	code, call := dial(s, tunnel.CallPath(s.Namespace, request.Verb), token)
	rig.Must(s.T, rig.Equal(http.StatusSwitchingProtocols, code))
	defer call.Close()
	rig.Must(s.T, call.Send(tunnel.Encode(tunnel.Ask, request)))
	for {
		frame, err := call.Next()
		rig.Must(s.T, err)
		if frame.Kind == tunnel.End {
			outcome, err := tunnel.Decode[tunnel.Outcome](frame)
			rig.Must(s.T, err, rig.Equal("", outcome.Error))
			return output
		}
		output += string(frame.Payload)
	}
}

func lacks(text string, words ...string) error {
	for _, word := range words {
		if strings.Contains(text, word) {
			return rig.Expect(false, "want no %q in %s", word, text)
		}
	}
	return nil
}

func withSecret(name, placement string) string {
	return flow.Documents(flow.Object("v1", "Secret", name, "stringData: {key: value}"),
		flow.App(name, placement, flow.Components(flow.Component("web", flow.Pods("web:1", "envFrom: [{secretRef: {name: "+name+"}}]")))))
}

// reserve has the cluster us admit one namespace only, until the test ends.
func reserve(s rig.Scene) {
	s.T.Helper()
	s.ResetAtEnd(us)
	s.Patch(rig.Get[v1alpha1.SpokeCluster](s, us), `{"spec":{"namespaceSelector":{"matchLabels":{"`+corev1.LabelMetadataName+`":"`+s.Namespace+`"}}}}`)
	rig.Await(s, us, func(c *v1alpha1.SpokeCluster) error { return rig.Equal(c.Generation, c.Status.ObservedGeneration) })
}

// It changes a cluster, so it runs alone.
func TestTheGatewayShowsATenantNothingOfOthers(t *testing.T) {
	s, other := fleet.Scene(t), fleet.Scene(t)
	reserve(other)
	s.Apply(withSecret("mine", "{}"))
	other.Apply(withSecret("theirs", "{}"))
	s.AwaitReady("app/mine")
	other.AwaitReady("app/theirs")
	view, edit, plain := mint(s, tunnel.ViewAccount, tunnel.Gateway), mint(s, tunnel.ExecAccount, tunnel.Gateway), mint(s, tunnel.DefaultAccount, tunnel.Gateway)
	theirs := v1alpha1.ResourceID{Kind: "App", Namespace: other.Namespace, Name: "theirs"}
	for _, token := range []string{view, edit, plain} {
		whole := answer(s, token, tunnel.Request{Verb: tunnel.Fleet, Resource: theirs})
		rig.Must(t, rig.Mentions(whole, eu, "mine", "nodeGroups"), lacks(whole, us, other.Namespace, "theirs", "namespaceSelector"))
	}
	rig.Must(t, lacks(answer(s, view, tunnel.Request{Verb: tunnel.Clusters}), "mine"),
		rig.Mentions(answer(other, mint(other, tunnel.ViewAccount, tunnel.Gateway), tunnel.Request{Verb: tunnel.Fleet}), us, "theirs"))

	partOf := func(s rig.Scene, app string) string {
		return rig.Get[v1alpha1.Assignment](s.Mailbox(eu), s.AssignmentName("App", app)).Spec.Payload.Parts[0]
	}
	stored := func(id v1alpha1.ResourceID, name string) string {
		return answer(s, edit, tunnel.Request{Verb: tunnel.Stored, Resource: id, Cluster: eu, Stored: name})
	}
	mine := v1alpha1.ResourceID{Kind: "App", Namespace: s.Namespace, Name: "mine"}
	var data map[string][]byte
	rig.Must(t, json.Unmarshal([]byte(stored(mine, partOf(s, "mine"))), &data), rig.Equal(rig.Get[corev1.Secret](s.Mailbox(eu), partOf(s, "mine")).Data, data))
	s.Mailbox(eu).Apply(flow.Object("v1", "Secret", s.Namespace+", labels: {"+assignment.LabelShareOf+": '"+names.OwnerID(mine)+"'}", "stringData: {key: value}"))
	rig.Must(t, rig.Equal("", stored(theirs, partOf(other, "theirs"))), rig.Equal("", stored(mine, partOf(other, "theirs"))),
		rig.Equal("", stored(mine, s.Namespace)), rig.Equal("", stored(mine, "absent")))

	stranger := mint(other, tunnel.ExecAccount, tunnel.Gateway)
	for name, c := range map[string]struct {
		verb  tunnel.Verb
		token string
	}{
		"a view token, for a part":                {tunnel.Stored, view},
		"the default account, for a part":         {tunnel.Stored, plain},
		"the default account, for pods":           {tunnel.Pods, plain},
		"another namespace's token, for a part":   {tunnel.Stored, stranger},
		"another namespace's token, for the view": {tunnel.Fleet, stranger},
	} {
		if got, _ := dial(s, tunnel.CallPath(s.Namespace, c.verb), c.token); got != http.StatusForbidden {
			t.Errorf("%s: want %d, got %d", name, http.StatusForbidden, got)
		}
	}
}

// It changes the clusters, so it runs alone.
func TestATenantSeesTheClustersThatAdmitItAndIsToldTheNearestLabels(t *testing.T) {
	s, other := fleet.Scene(t), fleet.Scene(t)
	reserve(other)
	s.ResetAtEnd(eu)
	s.Patch(rig.Get[v1alpha1.SpokeCluster](s, eu), `{"spec":{"taints":[{"key":"spot","effect":"PreferNoSchedule"}],"unschedulable":true,`+
		`"requireApproval":true,"windows":[{"cron":"0 9 * * 1","duration":"2h"}]}}`)
	editor, viewer := s.Grant("edit", s.Namespace), s.Grant("view", s.Namespace)
	rig.Await[corev1.ServiceAccount](s, tunnel.DefaultAccount)
	rig.Eventually(t, func() error {
		return rig.Equal(s.Nave("clusters", "-o", "json"), s.Nave("clusters", "-o", "json", editor))
	})
	listed := strings.Join(strings.Fields(s.Nave("clusters", editor)), " ")
	_, viewerErr := s.TryNave("", "clusters", viewer)
	_, strangerErr := other.TryNave("", "clusters", editor)
	rig.Must(t, rig.Mentions(listed, eu+" True", "tier=canary yes spot:PreferNoSchedule required 0 9 * * 1 for 2h0m0s (UTC)"), lacks(listed, us),
		rig.Mentions(s.In("").Nave("clusters"), eu, us), lacks(s.In("").Nave("clusters", "-l", "tier=prod"), eu),
		rig.Mentions(s.Nave("clusters", "-l", "tier=prod", editor), "No cluster that admits"),
		rig.Equal(eu+"\n:4\n", s.Nave("__complete", "logs", editor, "--cluster", "")),
		rig.Fails(viewerErr, "needs the role edit"), rig.Fails(strangerErr, "needs the role view"))

	s.Patch(rig.Get[v1alpha1.SpokeCluster](s, eu), `{"spec":{"unschedulable":null,"requireApproval":null,"windows":null}}`)
	const mistyped = "{clusterSelector: {matchLabels: {tier: prod}}}"
	s.Apply(flow.Documents(flow.Pool("{}", 0, 1, flow.Pods("shell:1")), withSecret("lost", mistyped), flow.Session("lost", "placement: "+mistyped),
		flow.Workflow(mistyped, []string{flow.Component("build", flow.Pods("build:1"))}), flow.Run("lost")))
	const hint = "tier=prod (nearest: tier=canary)"
	s.AwaitStalled("app/lost", "NoMatchingCluster", hint)
	for _, kind := range []string{"session", "workflowrun"} {
		rig.Eventually(t, func() error { return rig.Mentions(s.Kubectl("get", kind, "lost", "-o", "jsonpath={.status}"), hint) })
	}
	rig.Await[corev1.ServiceAccount](s, tunnel.ViewAccount)
	for _, as := range []string{editor, viewer} {
		explained := s.Nave("explain", "app/lost", as)
		rig.Must(t, rig.Mentions(explained, hint, eu), lacks(explained, us, "only what its status says"))
	}
	shown := s.StartDashboard(editor).Call(http.MethodPost, "/api/explain", `{"namespace": "`+s.Namespace+`", "kind": "WorkerPool", "name": "shells"}`)
	rig.Must(t, rig.Mentions(shown, `"chosen":true`), lacks(shown, us), rig.Mentions(s.Nave("explain", "app/lost"), us, "does not admit this namespace"))
}
