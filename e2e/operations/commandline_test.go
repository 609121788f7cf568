package operations_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/hack/testbed"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/tunnel"
)

func TestVersionNamesTheHubsAndSumsUpTheAgents(t *testing.T) {
	s := fleet.Scene(t)
	awaitHealth(s)
	hub := rig.Get[corev1.ConfigMap](s.In(names.SystemNamespace), tunnel.Gateway).Data[tunnel.KeyVersion]
	enlist(s, "unheard")
	enlist(s, "older")
	rig.Must(t, patchStatus(s, s.Client(), &v1alpha1.SpokeCluster{ObjectMeta: named("", "older")}, `{"agentVersion":"v0.0.1"}`))
	rig.Must(t,
		rig.Mentions(s.Nave("version"), "Client  "+hub, "Hub     "+hub+"\n", "Agents  "+hub+" on 2 clusters: spoke-1, spoke-2\n",
			"v0.0.1 on 1 cluster: older\n", "unknown on 1 cluster: unheard\n"),
		rig.Mentions(s.Nave("version", "-o", "yaml"), "hub:\n  version: ", "  - older\n  version: v0.0.1\n"),
		rig.Equal(1, strings.Count(s.Nave("version", "--client"), "\n")))

	// A tenant learns the hub's version as a caller of the gateway, which takes work in its namespace.
	s.Apply(web(flow.On(eu), "web:1"))
	s.Kubectl("create", "rolebinding", "somebody", "--clusterrole=view", "--user=somebody")
	s.AwaitReady("app/shop")
	rig.Await[corev1.ServiceAccount](s, tunnel.ViewAccount)
	tenant, spoke := s.StartNave("version", "--as", "somebody"), s.StartNave("version", "--kubeconfig", fleet.Kubeconfig(eu))
	rig.Must(t,
		rig.Equal(0, tenant.AwaitExit()), rig.Mentions(tenant.Printed(), "Hub     "+hub, "the agents' versions are not known", "forbidden"),
		rig.Equal(0, spoke.AwaitExit()), rig.Mentions(spoke.Printed(), "Client  "+hub, "is not a nave hub"))
}

// awaitCompletion presses Tab at the end of a line until that gives the words, since a busy hub may miss one press.
// The last word is cobra's directive: 4 offers no files, and 6 adds no space either.
func awaitCompletion(s rig.Scene, line, want string) {
	s.T.Helper()
	rig.Eventually(s.T, func() error {
		got := strings.Join(strings.Fields(s.Nave(append([]string{"__complete"}, strings.Split(line, " ")...)...)), " ")
		return rig.Expect(got == want, "`nave %s` completes to %q, want %q", line, got, want)
	})
}

func TestTheShellCompletesTheNamesThatACommandAccepts(t *testing.T) {
	s, other, nowhere := fleet.Scene(t), fleet.Scene(t), flow.On("nowhere")
	other.Apply(flow.App("elsewhere", nowhere, flow.Components(flow.Component("web", flow.Pods("web:1")))))
	s.Apply(flow.Documents(
		flow.App("shop", nowhere, flow.Components(flow.Component("web", flow.Pods("web:1")), flow.Component("db", flow.Pods("db:1"))),
			"rollout: {stages: [{name: canary, clusters: [nowhere]}, {name: rest}]}"),
		flow.Resource("Monitor", "seen", "placement: "+nowhere, "selector: {matchLabels: {app: seen}}"),
		flow.Pool(nowhere, 0, 1, flow.Pods("shell:1")), flow.Session("debug"),
		flow.Workflow(nowhere, []string{flow.Component("build", flow.Pods("step:1"))}, "parameters: [{name: day, default: today}]"), flow.Run("one")))
	config := filepath.Join(t.TempDir(), "config")
	rig.Must(t, os.WriteFile(config, []byte("kubeconfig: "+fleet.Kubeconfig(eu)), 0o600))

	for _, c := range []struct{ line, want string }{
		{"status ", "app/shop monitor/seen session/debug workerpool/shells workflow/flow workflowrun/one :4"},
		{"status workf", "workflow/flow workflowrun/one :4"},
		{"status pools/", "pools/shells :4"},
		{"status app/shop ", ":4"},
		{"explain ", "app/shop monitor/seen workerpool/shells :4"},
		{"rollout undo a", "app/shop :4"},
		{"rollout restart ", "app/shop workerpool/shells :4"},
		{"scale ", "app/shop :4"},
		{"scale pool/", ":4"},
		{"logs ", "app/shop session/debug workerpool/shells workflowrun/one :4"},
		{"exec s", "session/debug :4"},
		{"pods run/", "run/one :4"},
		{"cp ./site a", "app/shop: :6"},
		{"run ", "flow :4"},
		{"run flow -p ", "day= :6"},
		{"shell ", "debug :4"},
		{"shell --pool ", "shells :4"},
		{"drain ", "spoke-1 spoke-2 :4"},
		{"plan --drain ", "spoke-1 spoke-2 :4"},
		{"orphans remove --cluster=spoke-2", "spoke-2 :4"},
		{"logs app/shop --component ", "db web :4"},
		{"logs workflowrun/one --step ", "build :4"},
		{"rollout approve app/shop --stage ", "canary rest :4"},
		{"status -n " + other.Namespace, other.Namespace + " :4"},
		{"status -n " + other.Namespace + " ", "app/elsewhere :4"},
		{"status --as somebody ", ":4"},
		{"status --context nowhere ", ":4"},
		{"status --config " + config + " ", ":4"},
		{"status --config " + config + " --kubeconfig " + fleet.Kubeconfig(testbed.Hub) + " a", "app/shop :4"},
	} {
		awaitCompletion(s, c.line, c.want)
	}
}

func TestTheShellCompletesOrphansButNoneThatItWouldExpand(t *testing.T) {
	s := fleet.Scene(t)
	enlist(s, "keeper")
	orphan := func(namespace, name string) string {
		return `{"sequence":1,"digest":"d","kind":"App","namespace":"` + namespace + `","name":"` + name + `"}`
	}
	rig.Must(t, patchStatus(s, s.Client(), &v1alpha1.SpokeCluster{ObjectMeta: named("", "keeper")},
		`{"orphans":[`+strings.Join([]string{orphan(s.Namespace, "a"), orphan(s.Namespace, "b"), orphan(s.Namespace, "$HOME"), orphan("other", "c")}, ",")+`]}`))
	awaitCompletion(s, "orphans remove ", "app/a app/b :4")
	awaitCompletion(s, "orphans release app/a ", "app/b :4")
	awaitCompletion(s, "orphans remove --cluster "+eu+" ", ":4")
	rig.Must(t, rig.Mentions(s.Nave("orphans", "release", "Apps/a"), "keeper will release app/a"))
}

func TestARunGoesOnWhenTheWaitForItTimesOut(t *testing.T) {
	s := fleet.Scene(t)
	s.Apply(flow.Workflow(flow.On(eu), []string{flow.Component("build", flow.ManualPods("step:1"))}))
	_, err := s.TryNave("", "run", "flow", "--follow", "--timeout", "1s")
	rig.Must(t, rig.Fails(err, "exit status 1", "has not ended after 1s, and goes on"))
	s.AwaitRun(s.On(eu).AwaitPendingPod(nil).Labels[v1alpha1.LabelRun], v1alpha1.RunRunning)
}

func TestAWrongNameIsRefusedBeforeAnythingIsMade(t *testing.T) {
	s := fleet.Scene(t)
	s.Apply(flow.Documents(flow.Pool(flow.On(eu), 1, 2, flow.Pods("shell:1")), flow.Session("debug"),
		flow.Workflow(flow.On(eu), []string{flow.Component("build", flow.Pods("step:1"))})))
	s.AwaitSession("debug", v1alpha1.SessionActive)
	for line, want := range map[string]string{
		"logs app/none":                                   "there is no app/none in the namespace " + s.Namespace,
		"pods --cluster none":                             "no cluster named none",
		"run flow --cluster none":                         "no cluster named none",
		"shell hostname":                                  "put -- before it",
		"shell --cluster none":                            "no cluster named none",
		"exec session/debug --pod none -- date":           "has no running pod that matches",
		"exec session/debug --cluster " + us + " -- date": `on the cluster "` + us,
	} {
		_, err := s.TryNave("", strings.Fields(line)...)
		rig.Must(t, rig.Fails(err, want))
	}
	rig.Must(t, rig.Equal("session.nave.dev/debug\n", s.Kubectl("get", "sessions,workflowruns", "-o", "name")))
}
