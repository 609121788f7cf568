package sources_test

import (
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/hack/origin"
)

func deployment(name, replicas string) string {
	return flow.Object("apps/v1", "Deployment", name, "spec: {replicas: "+replicas+", selector: {matchLabels: {app: "+name+"}}, "+
		strings.Replace(flow.Pods("web"), "{spec:", "{metadata: {labels: {app: "+name+"}}, spec:", 1)+"}") + "\n"
}

func TestANewVersionInTheRangeGoesThroughTheStagesAndARollbackNeedsNoSource(t *testing.T) {
	t.Parallel()
	s, server := scene(t)
	server.Publish(web("1.0.0", " {{ .Values.a }} {{ .Values.b }} {{ .Values.c }}"))
	s.Apply(flow.Documents(
		flow.Object("v1", "ConfigMap", "values", `data: {values.yaml: "\ufeff# from\r\na: from\r\nb: from\r\nc: from\r\n"}`),
		bundle("web", helm(server.Registry(), "1.x", withLogin, "interval: 1s"), "valuesFrom: [{kind: ConfigMap, name: values}]", "values: {b: '${nave.cluster}', c: spec}",
			"overrides: [{clusters: ["+us+"], values: {c: override}}]", "rollout: {stages: [{name: canary, clusters: ["+eu+"]}, {name: prod, requireApproval: true}]}")))
	s.Nave("rollout", "status", "bundle/web", "--until", "approval")
	s.Nave("rollout", "approve", "bundle/web")
	s.AwaitReady("bundle/web")
	wantValue(s, eu, "web", "1.0.0 from "+eu+" spec")
	wantValue(s, us, "web", "1.0.0 from "+us+" override")

	server.Publish(web("2.0.0", ""))
	server.Publish(web("1.1.0", " {{ .Values.b }}"))
	awaitValue(s, eu, "web", "1.1.0 "+eu)
	s.AwaitNotReady("bundle/web", "nave rollout approve")
	wantValue(s, us, "web", "1.0.0 from "+us+" override")
	if found := sourceOf(s, "web"); found.Version != "1.1.0" || !strings.HasPrefix(found.Digest, "sha256:") {
		t.Errorf("status.source is %+v", found)
	}
	rig.Must(t, rig.Mentions(s.Nave("rollout", "history", "bundle/web"), "1.0.0", "1.1.0"))

	server.Fail()
	s.AwaitStalled("bundle/web", "SourceFailed", "has failed since", "503")
	s.Nave("rollout", "undo", "bundle/web")
	awaitValue(s, eu, "web", "1.0.0 from "+eu+" spec")
}

func TestASourceThatFailsRemovesNothingAndItsValuesCanStillChange(t *testing.T) {
	t.Parallel()
	s, server := scene(t)
	server.Publish(web("1.0.0", " {{ .Values.a }}"))
	apply := func(version, value string) {
		s.Apply(bundle("web", helm(server.Repository(), version, withLogin), "values: {a: "+value+"}"))
	}
	apply("1.x", "one")
	s.AwaitReady("bundle/web")

	server.Fail()
	_, err := s.TryNave("", "rollout", "refresh", "bundle/web")
	rig.Must(t, rig.Fails(err, "cannot be fetched", "503"))
	since := sourceOf(s, "web").Failure.Since
	apply("1.x", "two")
	awaitValue(s, us, "web", "1.0.0 two")
	apply("2.x", "three")
	s.AwaitStalled("bundle/web", "SourceFailed")
	wantValue(s, us, "web", "1.0.0 two")
	rig.Must(t, rig.Equal(since.Unix(), sourceOf(s, "web").Failure.Since.Unix()))

	server.Intercept(nil)
	for version, want := range map[string][]string{"2.0.0": {"{{ fail \"boom\" }}", "boom"}, "2.1.0": {"# nothing", "makes no objects"}} {
		server.Publish(origin.Chart{Name: "web", Version: version, Files: origin.Files{"templates/web.yaml": want[0]}})
		apply(version, "three")
		s.AwaitStalled("bundle/web", want[1])
		wantValue(s, us, "web", "1.0.0 two")
	}
	server.Publish(web("2.2.0", " {{ .Values.a }}"))
	apply("2.x", "three")
	s.AwaitReady("bundle/web")
	wantValue(s, us, "web", "2.2.0 three")
}

func TestATenantNamesOnlyAllowedURLsAndAClusterBundleAny(t *testing.T) {
	t.Parallel()
	s, server := fleet.Scene(t), open(t)
	server.Publish(web("1.0.0", ""))
	s.Apply(bundle("web", helm(server.Repository(), "1.x")))
	s.AwaitStalled("bundle/web", server.Repository(), "--allowed-urls")
	out, err := s.TryNave(bundle("web", helm(server.Repository(), "1.x")), "plan", "-f", "-")
	rig.Must(t, rig.Fails(err, "exit status 2"), rig.Mentions(out, "would be Stalled", "--allowed-urls", "The plan is incomplete"), rig.Equal(0, len(server.Requests(""))))

	s.In("").AwaitReady(applyClusterBundle(s, helm(server.Repository(), "1.x", "namespace: "+s.Namespace)))
	wantValue(s, eu, "web", "1.0.0")
	for spec, want := range map[string]string{
		helm("https://a:"+password+"@example.com", "1.x"):          "hold no login",
		helm("file:///etc", "1.x"):                                 "must start with",
		helm(server.Repository(), "1.x", "namespace: a"):           "for a ClusterBundle",
		helm(server.Repository(), "1.x", "interval: 10ms"):         "at least 1s",
		"values: {a: b}, manifests: [" + configMap("a", "b") + "]": "set source",
	} {
		rig.Must(t, rig.Fails(s.TryApply(bundle("bad", spec)), want))
	}
}

func TestAChartsCRDsAreUpgradedItsHooksAreWavesAndItsCapabilitiesEachClustersOwn(t *testing.T) {
	t.Parallel()
	s, server := fleet.Scene(t), open(t)
	definition := func(plural, kind, category string) string {
		return flow.Object("apiextensions.k8s.io/v1", "CustomResourceDefinition", plural+"."+s.Namespace+".example.com", "spec: {group: "+s.Namespace+".example.com, scope: Namespaced, "+
			"names: {kind: "+kind+", plural: "+plural+", categories: ["+category+"]}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}")
	}
	publish := func(version, category string) {
		chart := web(version, ` {{ .Capabilities.APIVersions.Has "`+s.Namespace+`.example.com/v1/Gadget" }} {{ .Capabilities.KubeVersion.Version }} {{ .Release.Name }}`)
		chart.Files["crds/widgets.yaml"] = definition("widgets", "Widget", category)
		chart.Files["templates/hook.yaml"] = flow.Object("batch/v1", "Job", "prepare, annotations: {helm.sh/hook: pre-install}", "spec: {"+strings.Replace(flow.Pods("job"), "{containers", "{restartPolicy: Never, containers", 1)+"}")
		chart.Files["templates/test.yaml"] = configMap("probe, annotations: {helm.sh/hook: test}", "")
		server.Publish(chart)
	}
	publish("1.0.0", "old")
	name := applyClusterBundle(s, helm(server.Repository(), "1.x", "namespace: "+s.Namespace, "releaseName: shop"))
	s.In("").AwaitReady(name)
	version := rig.Get[v1alpha1.SpokeCluster](s.In(""), eu).Status.KubernetesVersion
	wantValue(s, eu, "web", "1.0.0 false "+version+" shop")
	rig.Must(t, rig.Equal("-1", rig.Get[batchv1.Job](s.On(eu), "prepare").Annotations[v1alpha1.AnnotationWave]), s.On(eu).Absent("probe", &corev1.ConfigMap{}))

	s.Nave("rollout", "pause", name)
	s.On(us).Apply(definition("gadgets", "Gadget", "other"))
	s.In("").AwaitNotReady(name, "paused")
	wantValue(s, us, "web", "1.0.0 false "+version+" shop")
	s.Nave("rollout", "resume", name)
	awaitValue(s, us, "web", "1.0.0 true "+version+" shop")

	publish("1.1.0", "new")
	rig.Must(t, rig.Mentions(s.Nave("rollout", "refresh", name), "1.1.0", "newest revision is now"))
	s.Nave("rollout", "status", name)
	wantValue(s, eu, "web", "1.1.0 false "+version+" shop")
	rig.Must(t, rig.Equal("new", rig.Get[apiextensionsv1.CustomResourceDefinition](s.On(eu).In(""), "widgets."+s.Namespace+".example.com").Spec.Names.Categories[0]))
}

func TestAChartIsDividedPatchedAndRestartedLikeAnyManifests(t *testing.T) {
	t.Parallel()
	s, server := scene(t)
	server.Publish(origin.Chart{Name: "web", Version: "1.0.0", Files: origin.Files{"templates/web.yaml": deployment("web", "{{ .Values.replicas }}")}})
	apply := func(override string) {
		s.Apply(flow.Resource("Bundle", "web", helm(server.Repository(), "1.x", withLogin), "placement: {replicaMode: Divide}", "values: {replicas: 4}", "overrides: ["+override+"]"))
	}
	apply("{merge: {metadata: {labels: {at: '${nave.cluster}'}}}}")
	s.AwaitReady("bundle/web")
	for _, cluster := range []string{eu, us} {
		running := rig.Get[appsv1.Deployment](s.On(cluster), "web")
		rig.Must(t, rig.Equal(int32(2), *running.Spec.Replicas), rig.Equal(cluster, running.Labels["at"]))
	}
	s.Nave("rollout", "restart", "bundle/web", "--component", "web")
	rig.Await(s.On(eu), "web", func(d *appsv1.Deployment) error {
		return rig.Expect(d.Spec.Template.Annotations[v1alpha1.AnnotationRestart] != "", "it has not been restarted")
	})
	_, err := s.TryNave("", "scale", "bundle/web", "--replicas", "6")
	rig.Must(t, rig.Fails(err, "through the chart's values"))

	apply("{clusters: [" + us + "], values: {replicas: 9}}")
	s.AwaitStalled("bundle/web", us, "is divided")
}

func TestATemplateThatLoopsOrSwellsStallsItsBundleAndNoOtherTenant(t *testing.T) {
	t.Parallel()
	s, server := scene(t)
	server.Publish(origin.Chart{Name: "web", Version: "1.0.0", Files: origin.Files{"templates/web.yaml": `{{ range until 100000 }}{{ range until 1000000 }}{{ end }}{{ end }}`}})
	server.Publish(origin.Chart{Name: "web", Version: "2.0.0", Files: origin.Files{"templates/web.yaml": `{{ repeat 40000000 "#" }}`}})
	server.Publish(web("3.0.0", ""))
	s.Apply(bundle("loops", helm(server.Repository(), "1.x", withLogin)))
	other := fleet.Scene(t)
	other.Apply(flow.Documents(login(server), bundle("swells", helm(server.Repository(), "2.x", withLogin)), bundle("web", helm(server.Repository(), "3.x", withLogin))))
	other.AwaitReady("bundle/web")
	other.AwaitStalled("bundle/swells", "32 MiB")
	s.AwaitStalled("bundle/loops", "the chart was stopped", "20s")
}
