package recovery_test

import (
	"regexp"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/hack/testbed"
)

// keyed returns an App with a generated Secret of its own name.
func keyed(name, image string, spec ...string) string {
	return flow.App(name, "{}", append(spec, "generatedSecrets: [{name: "+name+", keys: [password]}]",
		flow.Components(flow.Component("web", flow.Pods(image, "envFrom: [{secretRef: {name: "+name+"}}]"))))...)
}

func migrated(name, image string) string {
	return flow.App(name, "{}", flow.Components(
		flow.Component("schema", "type: Job", "job: {scope: Once}", flow.Pods("schema:1")), flow.Component("web", "dependsOn: [schema]", flow.Pods(image))))
}

// passwordOn returns the value that an App's pods get on a spoke.
func passwordOn(spoke rig.Scene, app string) string {
	spoke.T.Helper()
	used := rig.Get[appsv1.Deployment](spoke, app+"-web").Spec.Template.Spec.Containers[0].EnvFrom[0].SecretRef.Name
	return string(rig.Get[corev1.Secret](spoke, used).Data["password"])
}

var advisedCommand = regexp.MustCompile("`nave (secrets recover [^`]+)`")

// advice waits until an App is Stalled for its Secret, and returns the command that its status gives.
func advice(s rig.Scene, app string) []string {
	s.T.Helper()
	status := s.AwaitStalled("app/"+app, "SecretsHeld", "Secret "+app, "nave secrets recover")
	return strings.Fields(advisedCommand.FindStringSubmatch(meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionStalled).Message)[1])
}

func resume(s rig.Scene, app string) {
	s.T.Helper()
	s.Nave("rollout", "resume", "app/"+app)
	rig.Await(s, app, func(a *v1alpha1.App) error {
		return rig.Equal(a.Annotations[v1alpha1.AnnotationResume], a.Status.Resumed)
	})
}

func TestANewHubLosesNoGeneratedValueNorDataAndRunsNoOnceJobAgain(t *testing.T) {
	s := fleet.Scene(t)
	const staged = "rollout: {stages: [{name: first, clusters: [" + eu + "]}]}"
	s.Apply(flow.Documents(keyed("late", "a:1"), keyed("early", "a:1", staged), keyed("spent", "a:1"), migrated("same", "a:1"), migrated("hotfixed", "a:2")))
	database := rig.Operator{Group: "db.example.com", Kind: "Database", Plural: "databases"}
	database.Install(s, eu)
	store := func(more ...string) string {
		return flow.Resource("Bundle", "store", "placement: "+flow.On(eu), flow.List("manifests", append(more, flow.Object("v1", "ConfigMap", "store"))...))
	}
	s.Apply(store(database.Manifest("not-in-git")))
	database.Await(s.On(eu), "not-in-git")
	for _, name := range []string{"late", "early", "spent", "same", "hotfixed"} {
		s.AwaitReady("app/" + name)
	}
	late, early, spent := passwordOn(s.On(eu), "late"), passwordOn(s.On(eu), "early"), passwordOn(s.On(eu), "spent")
	// Only the spokes' orders then say that these have run.
	for _, cluster := range fleet.Spokes() {
		s.On(cluster).Kubectl("delete", "jobs", "--all", "--wait")
	}
	running := rig.Get[appsv1.Deployment](s.On(us), "early-web")

	rig.Must(t, fleet.ReplaceHub(t.Context()), fleet.Connect())
	s.Nave("init", "--no-deploy")
	rig.Must(t, fleet.Start(t.Context(), testbed.Hub))
	s.Kubectl("create", "namespace", s.Namespace)
	t.Log("Git syncs these before any spoke has joined, so the hub makes values up")
	s.Apply(flow.Documents(keyed("early", "a:1", staged), keyed("spent", "a:1")))
	rig.Await[corev1.Secret](s, "early")
	rig.Await[corev1.Secret](s, "spent")
	joinAll(s)
	s.Apply(flow.Documents(keyed("late", "a:1"), migrated("same", "a:1"), migrated("hotfixed", "a:1")))

	for app, password := range map[string]string{"late": late, "early": early} {
		command := advice(s, app)
		resume(s, app)
		s.AwaitHeartbeats(eu, 2)
		rig.Must(t, rig.Equal(app == "late", s.Absent(app, &corev1.Secret{}) == nil), rig.Equal(password, passwordOn(s.On(eu), app)))
		said := s.Nave(command...)
		s.AwaitReady("app/" + app)
		rig.Must(t, rig.Equal(password, string(rig.Get[corev1.Secret](s, app).Data["password"])), rig.Equal(password, passwordOn(s.On(us), app)),
			rig.Expect(!strings.Contains(said+s.Kubectl("get", "events,apps", "-o", "json"), password), "the value of %s is shown", app))
	}
	s.On(us).Untouched(running)

	s.Nave(append(advice(s, "spent"), "--discard")...)
	rig.Await(s, "spent", func(app *v1alpha1.App) error { return rig.Equal(2, app.Status.Summary.Failed) })
	s.AwaitStalled("app/spent", "Rewound")
	resume(s, "spent")
	s.AwaitReady("app/spent")
	rig.Must(t, rig.Expect(passwordOn(s.On(eu), "spent") != spent, "the value that was given up still runs"))

	s.Apply(store())
	s.AwaitStalled("bundle/store", "Rewound")
	s.Nave("rollout", "resume", "bundle/store")
	rig.Must(t, rig.Mentions(s.AwaitReady("bundle/store").Clusters[0].Message, "not-in-git"), s.On(eu).Fetch("not-in-git", database.Blank()))

	s.AwaitReady("app/same")
	rig.Await(s, "hotfixed", func(app *v1alpha1.App) error { return rig.Equal(2, app.Status.Summary.Failed) })
	resume(s, "hotfixed")
	s.AwaitReady("app/hotfixed")
	for _, cluster := range fleet.Spokes() {
		rig.Must(t, rig.Image("a:1")(rig.Get[appsv1.Deployment](s.On(cluster), "hotfixed-web")),
			s.On(cluster).Absent("same-schema", &batchv1.Job{}), s.On(cluster).Absent("hotfixed-schema", &batchv1.Job{}))
	}
}

func TestWorkThatALeavingClusterKeptAndTheHubDeletedIsAnOrphanWhenItJoinsAgain(t *testing.T) {
	for _, agentStays := range []bool{true, false} {
		s := fleet.Scene(t)
		s.Apply(flow.Documents(web("deleted", "{}", "a:1"), web("alive", "{}", "a:1"), flow.App("let-go", "{}", "deletionPolicy: Orphan", flow.Components(flow.Component("web", flow.Pods("a:1"))))))
		for _, name := range []string{"deleted", "alive", "let-go"} {
			s.AwaitReady("app/" + name)
		}
		s.Kubectl("delete", "app/let-go")
		alive := rig.Get[appsv1.Deployment](s.On(us), "alive-web")

		s.Nave("leave", us)
		start := func() {}
		if !agentStays {
			start = s.Stop(us)
			s.Nave("leave", us, "--spoke-kubeconfig", fleet.Kubeconfig(us))
		}
		s.Kubectl("delete", "app/deleted")
		s.Join(us, "--label", "region=us")
		start()
		s.AwaitCluster(us, metav1.ConditionTrue)
		s.AwaitReady("app/alive", "2 clusters")
		awaitOrphans(s, "App/deleted@"+us)
		s.On(us).Untouched(alive)
		rig.Must(t, rig.Equal("", rig.Get[appsv1.Deployment](s.On(us), "alive-web").Labels[v1alpha1.LabelLeft]))

		s.Nave("orphans", "remove", "app/deleted")
		s.On(us).AwaitGone("deleted-web", &appsv1.Deployment{})
		awaitOrphans(s)
	}
}

func TestWhatALeavingClusterKeptIsRemovedThoughItCouldNotStoreTheOrderToRunItAgain(t *testing.T) {
	s := fleet.Scene(t)
	s.Apply(web("shop", "{}", "a:1"))
	s.AwaitReady("app/shop")
	s.Nave("leave", us)
	lift := s.On(us).Deny("assignments.nave.dev", "not on a Friday")
	s.Join(us, "--label", "region=us")
	s.AwaitStalled("app/shop", "StoreRefused")

	s.Kubectl("delete", "app/shop", "--wait=false")
	rig.Await(s.Mailbox(us), s.AssignmentName("App", "shop"), func(a *v1alpha1.Assignment) error {
		return rig.Expect(a.Spec.State == v1alpha1.StateRemove && a.Status.Sequence == a.Spec.Sequence, "the agent has not seen the removal")
	})
	lift()
	s.AwaitGone("shop", &v1alpha1.App{})
	rig.Must(t, s.On(us).Absent("shop-web", &appsv1.Deployment{}))
}
