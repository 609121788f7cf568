package recovery_test

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/hack/testbed"
)

func TestANewHubTakesTheWorkOverFromGitAndRestartsNothing(t *testing.T) {
	s := fleet.Scene(t)
	s.ResetAtEnd(eu)
	// The cordon puts these on us, which is not where a hub with no memory would put them.
	s.Nave("cordon", eu)
	single := "{count: 1, prefer: [{clusters: [" + eu + "], weight: 1}]}"
	s.Apply(flow.Documents(web("single", single, "a:1"), workflow("{prefer: [{clusters: ["+eu+"], weight: 1}]}"), flow.Run("once")))
	s.AwaitReady("app/single")
	s.AwaitRun("once", v1alpha1.RunSucceeded)
	s.Nave("uncordon", eu)
	git := flow.Documents(
		web("single", single, "a:1"), workflow("{prefer: [{clusters: ["+eu+"], weight: 1}]}"), flow.Run("once"),
		web("divided", "{replicaMode: Divide}", "a:1", "replicas: 3"), web("hotfixed", "{}", "a:1"), web("narrowed", flow.On(eu), "a:1"),
		flow.Pool("{}", 1, 2, flow.Pods("shell:1")), s.Sample("bundle.yaml"), s.Sample("monitor.yaml"),
		flow.App("migrated", "{}", flow.Components(flow.Component("schema", "type: Job", flow.Pods("a:1")))),
	)
	placed := []string{"app/single", "app/divided", "app/migrated", "workerpool/shells", "bundle/status-page", "monitor/status-page"}
	s.Apply(git)
	s.AwaitReady("app/hotfixed")
	s.Apply(flow.Documents(web("hotfixed", "{}", "a:2"), web("narrowed", "{}", "a:1"), web("manual", flow.On(eu), "a:1")))
	for _, name := range append(placed, "app/hotfixed", "app/narrowed", "app/manual") {
		s.AwaitReady(name)
	}
	before, writes := pods(s), s.SpokeWrites("pods")

	rig.Must(t, fleet.ReplaceHub(t.Context()), fleet.Connect())
	s.Nave("init", "--no-deploy")
	rig.Must(t, fleet.Start(t.Context(), testbed.Hub))
	joinAll(s)
	s.Kubectl("create", "namespace", s.Namespace)
	s.Apply(git)

	for _, name := range append(placed, "app/narrowed") {
		s.AwaitReady(name)
	}
	s.AwaitStalled("app/hotfixed", "Rewound")
	rig.Must(t, rig.Equal(us, s.AwaitRun("once", v1alpha1.RunSucceeded).Status.Cluster))
	awaitOrphans(s, "App/manual@"+eu, "App/narrowed@"+us)
	rig.Must(t, rig.Equal(before, pods(s)), rig.Equal(nil, writes()))

	s.Nave("orphans", "remove", "--all")
	s.On(eu).AwaitGone("manual-web", &appsv1.Deployment{})
	awaitOrphans(s, "App/narrowed@"+us)
	s.Nave("orphans", "remove", "app/narrowed")
	s.On(us).AwaitGone("narrowed-web", &appsv1.Deployment{})
	rig.Get[appsv1.Deployment](s.On(eu), "narrowed-web")
}
