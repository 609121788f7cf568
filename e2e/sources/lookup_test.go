package sources_test

import (
	"cmp"
	"fmt"
	"maps"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/hack/origin"
	"nave.dev/nave/hack/testbed"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/text"
)

// database returns a chart that looks its password up and otherwise makes one. The password is also in a ConfigMap, and the
// template of its Secret has another name in each version.
func database(version string, more origin.Files) origin.Chart {
	chart := web(version, "")
	chart.Files["templates/secret-"+version+".yaml"] = `{{ $password := dig "data" "password" (randAlphaNum 24 | b64enc) (lookup "v1" "Secret" .Release.Namespace "db") }}` +
		flow.Documents(flow.Object("v1", "Secret", "db", "data: {password: '{{ $password }}'}"), configMap("url", "db://{{ b64dec $password }}@db"))
	maps.Copy(chart.Files, more)
	return chart
}

func passwords(s rig.Scene, name string) (all [2]string) {
	s.T.Helper()
	for i, cluster := range []string{eu, us} {
		all[i] = string(rig.Get[corev1.Secret](s.On(cluster), name).Data["password"])
	}
	return all
}

// It restarts and replaces the hub, so it runs alone.
func TestMadeUpValuesDifferByClusterAndSurviveUpgradesRestartsAndARebuiltHub(t *testing.T) {
	s, server := scene(t)
	unchecked := origin.Files{"templates/token.yaml": flow.Object("v1", "Secret", "token", "stringData: {password: '{{ randAlphaNum 24 }}'}")}
	server.Publish(database("1.0.0", unchecked))
	spec := bundle("db", helm(server.Repository(), "1.x", withLogin))
	s.Apply(spec)
	s.AwaitReady("bundle/db", "without a lookup in web/templates/token.yaml")
	looked, made := passwords(s, "db"), passwords(s, "token")
	rig.Must(t, rig.Expect(len(looked[0]) == 24 && looked[0] != looked[1] && made[0] != made[1], "the clusters have %v and %v", looked, made))
	stored := string(text.JSON(rig.Get[v1alpha1.Assignment](s.Mailbox(eu), s.AssignmentName("Bundle", "db"))))
	rig.Must(t, rig.Expect(!strings.Contains(stored, looked[0]), "the Assignment has the password: %s", stored))

	upgrade := func(version string, more origin.Files) {
		server.Publish(database(version, more))
		s.Nave("rollout", "refresh", "bundle/db")
		s.Nave("rollout", "status", "bundle/db")
		wantValue(s, us, "web", version)
		rig.Must(t, rig.Equal(looked, passwords(s, "db")))
	}
	upgrade("1.1.0", unchecked)
	writes, checks := s.Writes(), len(server.Requests("index.yaml"))
	s.Stop(testbed.Hub)()
	rig.Eventually(t, func() error {
		return rig.Expect(len(server.Requests("index.yaml")) > checks, "the hub has not fetched")
	})
	s.AwaitHeartbeats(eu, 2)
	for _, write := range writes() {
		rig.Must(t, rig.Expect(!strings.Contains(fmt.Sprint(write), s.Namespace) && !strings.Contains(fmt.Sprint(write), "nave-inputs"), "the restarted hub has written %+v", write))
	}
	upgrade("1.2.0", unchecked)
	rig.Must(t, rig.Equal(made, passwords(s, "token")))
	upgrade("1.3.0", nil)

	version := rig.Get[corev1.Secret](s.On(eu), "db").ResourceVersion
	rig.Must(t, fleet.ReplaceHub(t.Context()), fleet.Connect())
	s.Nave("init", "--no-deploy")
	rig.Must(t, fleet.Start(t.Context(), testbed.Hub))
	s.Join(eu)
	s.Join(us)
	s.Apply(flow.Documents(flow.Object("v1", "Namespace", s.Namespace), login(server), spec))
	s.AwaitReady("bundle/db")
	rig.Must(t, rig.Equal(looked, passwords(s, "db")), rig.Equal(version, rig.Get[corev1.Secret](s.On(eu), "db").ResourceVersion))

	s.Delete(rig.Get[v1alpha1.Bundle](s, "db"))
	rig.Eventually(t, func() error {
		var left corev1.SecretList
		return cmp.Or(s.Client().List(t.Context(), &left, client.HasLabels{assignment.LabelInputsOf}), rig.Equal(0, len(left.Items)))
	})
}

func TestALookupSeesTheTenantsOwnNamespaceOnTheSpokeAndAnAdoptedReleaseKeepsItsPassword(t *testing.T) {
	t.Parallel()
	s, server := scene(t)
	secret := func(name, value string) string {
		return flow.Object("v1", "Secret", name, "stringData: {password: "+value+"}")
	}
	s.Apply(secret("db", "the-hubs-own"))
	s.On(eu).Apply(flow.Documents(flow.Object("v1", "Namespace", s.Namespace+", labels: {"+v1alpha1.LabelTenant+": 'true'}"), secret("db", "installed-by-helm")))
	s.On(eu).In("default").Apply(secret(s.Namespace, "another-tenants"))
	server.Publish(database("1.0.0", origin.Files{"templates/seen.yaml": configMap("seen", `{{ len (lookup "v1" "Secret" "default" .Release.Namespace) }} `+
		`{{ len (lookup "v1" "Node" "" "") }} {{ len (lookup "example.com/v1" "Absent" "" "") }} {{ dig "data" "key" "none" (lookup "v1" "ConfigMap" .Release.Namespace "late") }}`)}))
	spec := bundle("db", helm(server.Repository(), "1.x", withLogin), "adopt: Always")
	plan, _ := s.TryNave(spec, "plan", "-f", "-")
	rendered, err := s.TryNave(flow.Documents(login(server), spec), "render", "-f", "-", "--cluster", eu)
	rig.Must(t, err, rig.Mentions(plan, "db://nave-unknown@db", "a plan cannot"), rig.Mentions(rendered, "password: nave-unknown"))

	s.Apply(spec)
	s.AwaitReady("bundle/db")
	found := passwords(s, "db")
	rig.Must(t, rig.Equal("installed-by-helm", found[0]), rig.Equal(24, len(found[1])), rig.Equal(0, len(sourceOf(s, "db").MadeUp)))
	wantValue(s, eu, "seen", "0 0 0 none")
	rig.Must(t, rig.Mentions(s.Nave("plan", "-f", write(t, "db.yaml", spec)), "No changes"))

	s.On(eu).Apply(configMap("late", "there"))
	rig.Must(t, rig.Mentions(s.Nave("rollout", "refresh", "bundle/db"), "still revision"))
	awaitValue(s, eu, "seen", "0 0 0 there")
	rig.Must(t, rig.Equal(found, passwords(s, "db")))
}

// It stops an agent, so it runs alone.
func TestAFirstRenderWaitsForItsClustersAnswersAndHoldsUpNoOther(t *testing.T) {
	s, server := scene(t)
	server.Publish(database("1.0.0", nil))
	rig.Await(s, us, func(cluster *v1alpha1.SpokeCluster) error {
		return rig.Expect(len(cluster.Status.APIs) > 0 && cluster.Status.KubernetesVersion != "", "%s has not reported what it serves", us)
	})
	start := s.Stop(us)
	s.Apply(bundle("db", helm(server.Repository(), "1.x", withLogin)))
	awaitValue(s, eu, "web", "1.0.0")
	s.AwaitNotReady("bundle/db", us, "lookups wait for the cluster")
	rig.Must(t, s.Mailbox(us).Absent(s.AssignmentName("Bundle", "db"), &v1alpha1.Assignment{}))
	start()
	s.AwaitReady("bundle/db", "2 clusters")
}

func TestSecretValuesReachNoStatusNoPlanAndNoAssignment(t *testing.T) {
	t.Parallel()
	s, server := scene(t)
	const secret = "hunter2-hunter2"
	server.Publish(web("1.0.0", " {{ .Values.token }}"))
	server.Publish(web("2.0.0", `{{ fail (print "bad token " .Values.token) }}`))
	spec := func(version string) string {
		return bundle("web", helm(server.Repository(), version, withLogin), "valuesFrom: [{kind: Secret, name: values, key: prod.yaml}]")
	}
	s.Apply(flow.Documents(flow.Object("v1", "Secret", "values", "stringData: {prod.yaml: 'token: "+secret+"@${nave.cluster}'}"), spec("1.x")))
	s.AwaitReady("bundle/web")
	wantValue(s, eu, "web", "1.0.0 "+secret+"@"+eu)
	plan, _ := s.TryNave(strings.Replace(spec("1.x"), "name: web}", "name: other}", 1), "plan", "-f", "-")
	s.Apply(spec("2.x"))
	s.AwaitStalled("bundle/web", "bad token (hidden)")
	public := plan + s.Kubectl("get", "bundles,controllerrevisions,events", "-o", "json") + s.Mailbox(eu).Kubectl("get", "assignments", "-o", "json")
	rig.Must(t, rig.Mentions(plan, "ConfigMap"), rig.Expect(!strings.Contains(public, secret) && !strings.Contains(public, password), "a secret is in %s", public))
}

func TestAClusterThatWaitsAtAGateIsAskedAgainBeforeItGetsTheRevision(t *testing.T) {
	t.Parallel()
	s, server := scene(t)
	spec := func(version string, clusters ...string) string {
		return flow.Resource("Bundle", "db", helm(server.Repository(), version, withLogin), "placement: {clusters: ["+strings.Join(clusters, ",")+"]}",
			"rollout: {stages: [{name: first, clusters: ["+eu+"]}, {name: second, requireApproval: true}]}")
	}
	server.Publish(database("1.0.0", nil))
	server.Publish(database("2.0.0", nil))
	s.Apply(strings.Replace(spec("1.0.0", eu), "requireApproval: true", "soak: 0s", 1))
	s.AwaitReady("bundle/db")
	s.Apply(spec("2.0.0", eu, us))
	awaitValue(s, us, "web", "1.0.0")
	s.Nave("rollout", "status", "bundle/db", "--until", "approval")
	rig.Await(s.Mailbox(us), s.AssignmentName("Bundle", "db"), func(a *v1alpha1.Assignment) error { return rig.Equal(v1alpha1.PhaseReady, a.Status.Phase) })
	before := passwords(s, "db")
	s.Nave("rollout", "approve", "bundle/db")
	s.AwaitReady("bundle/db")
	wantValue(s, us, "web", "2.0.0")
	rig.Must(t, rig.Equal(before, passwords(s, "db")))
}

func TestASecretThatAChartMakesOnlyWhileItIsAbsentStays(t *testing.T) {
	t.Parallel()
	s, server := scene(t)
	once := `{{ if not (lookup "v1" "Secret" .Release.Namespace "once") }}` + flow.Object("v1", "Secret", "once", "stringData: {password: '{{ randAlphaNum 24 }}'}") + "{{ end }}"
	server.Publish(database("1.0.0", origin.Files{"templates/once.yaml": once, "templates/old.yaml": configMap("old", "1")}))
	s.Apply(bundle("db", helm(server.Repository(), "1.x", withLogin)))
	s.AwaitReady("bundle/db")
	before := passwords(s, "once")
	server.Publish(database("1.1.0", origin.Files{"templates/once.yaml": once}))
	s.Nave("rollout", "refresh", "bundle/db")
	s.Nave("rollout", "status", "bundle/db")
	for _, cluster := range []string{eu, us} {
		s.On(cluster).AwaitGone("old", &corev1.ConfigMap{})
	}
	rig.Must(t, rig.Equal(before, passwords(s, "once")))
}

// It takes a cluster's APIs out of its status, as if its agent were older, and so runs alone.
func TestAClusterThatCannotTellItsAPIsTakesNoSlotOfARollout(t *testing.T) {
	s, server := scene(t)
	server.Publish(web("1.0.0", ""))
	s.Kubectl("patch", "spoke", eu, "--subresource=status", "--type=merge", "-p", `{"status":{"apis":null}}`)
	s.Apply(bundle("web", helm(server.Repository(), "1.x", withLogin), "rollout: {stages: [{name: all, maxConcurrent: 1}]}"))
	awaitValue(s, us, "web", "1.0.0")
	s.Stop(eu)()
	s.AwaitReady("bundle/web", "2 clusters")
}
