package bundles_test

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
)

func TestACRDAndItsResourceGoOutTogetherAndTheVerdictIsHonest(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	spoke := s.On(eu)
	content := manifests(widget(s, "gear"), widgetCRD(s), flow.Object("v1", "Namespace", s.Namespace))
	verdict := func(want v1alpha1.Health) {
		t.Helper()
		rig.Await(s, s.Namespace, func(b *v1alpha1.ClusterBundle) error {
			objects := b.Status.Objects
			return rig.Expect(len(objects) == 1 && objects[0].Name == "gear" && objects[0].Cluster == eu && objects[0].Health == want,
				"want gear to be %s, got %+v", want, objects)
		})
	}

	name := applyClusterBundle(s, content)
	verdict(v1alpha1.HealthProgressing)
	operate(spoke, "gear", `{"teeth":12}`)
	s.AwaitReady(name, "1 object applied with health unchecked")
	verdict(v1alpha1.HealthUnchecked)
	operate(spoke, "gear", `{"conditions":[{"type":"Available","status":"False","message":"out of oil"}]}`)
	s.AwaitNotReady(name, "Widget", "out of oil")
	operate(spoke, "gear", `{"conditions":[{"type":"Available","status":"True"}]}`)
	verdict(v1alpha1.HealthHealthy)

	applyClusterBundle(s, content,
		`health: [{apiVersion: `+group(s)+`/v1, kind: Widget, ready: "self.status.phase == 'Up'", failed: "self.status.phase == 'Down'"}]`,
		"statusFields: [{name: address, target: {kind: Widget}, jsonPath: .status.address}]")
	s.AwaitNotReady(name, "waiting for self.status.phase")
	operate(spoke, "gear", `{"phase":"Down"}`)
	s.AwaitStalled(name, "HealthCheckFailed")
	operate(spoke, "gear", `{"phase":"Up","address":"192.0.2.7"}`)
	s.AwaitReady(name)
	rig.Must(t, rig.Equal([]v1alpha1.FieldValue{{Name: "address", Cluster: eu, Object: "Widget/gear", Value: "192.0.2.7"}},
		rig.Get[v1alpha1.ClusterBundle](s, s.Namespace).Status.Fields),
		rig.Mentions(s.Nave("status", name), "Widget/gear", "Healthy", "192.0.2.7"))

	s.Kubectl("delete", name)
	rig.Must(t, rig.Equal("", spoke.Kubectl("get", "widgets."+group(s), "-o", "name")),
		spoke.Fetch("widgets."+group(s), &apiextensionsv1.CustomResourceDefinition{}),
		rig.Equal(corev1.NamespaceActive, rig.Get[corev1.Namespace](spoke, s.Namespace).Status.Phase))
}

func TestAnOperatorsKindThatIsCalledNamespaceIsDeletedLikeAnyOther(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	spoke, renamed := s.On(eu), strings.NewReplacer("Widget", "Namespace")
	spoke.Apply(flow.Documents(renamed.Replace(widgetCRD(s)), widgetRole(s, v1alpha1.LabelAggregateToTenant)))
	s.Apply(bundle("site", manifests(renamed.Replace(widget(s, "gear, annotations: {"+noStatus+"}")))))
	s.AwaitReady("bundle/site")
	rig.Must(t, rig.Mentions(spoke.Kubectl("get", "widgets."+group(s), "-o", "name"), "gear"))

	s.Kubectl("delete", "bundle", "site")
	rig.Must(t, rig.Equal("", spoke.Kubectl("get", "widgets."+group(s), "-o", "name")))
}

func TestAResourceWaitsForItsCRDAndForTheTenantsRight(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	spoke := s.On(eu)
	s.Apply(bundle("site", manifests(widget(s, "gear, annotations: {"+noStatus+"}"), configMap("page", "1"))))
	s.AwaitNotReady("bundle/site", "waiting for its CRD")
	rig.Must(t, spoke.Fetch("page", &corev1.ConfigMap{}))

	spoke.Apply(widgetCRD(s))
	s.AwaitStalled("bundle/site", "Forbidden", v1alpha1.LabelAggregateToTenant)
	spoke.Apply(widgetRole(s, v1alpha1.LabelAggregateToTenant))
	s.AwaitReady("bundle/site")
	awaitWidget(spoke, "gear")
}

func TestASelectedResourceGetsItsOneCopysStatus(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	spoke := s.On(eu)
	s.Apply(widgetCRD(s))
	spoke.Apply(flow.Documents(widgetCRD(s), widgetRole(s, v1alpha1.LabelAggregateToTenant)))
	s.Kubectl("wait", "--for=condition=Established", "crd/widgets."+group(s))
	s.Apply(widget(s, "gear", "teeth: 12"))
	s.Apply(bundle("site", "select: [{apiVersion: "+group(s)+"/v1, kind: Widget, name: gear, mirrorStatus: true}]"))
	s.AwaitStalled("bundle/site", "SourceNotAllowed", v1alpha1.LabelSelectable)
	s.Apply(widgetRole(s, v1alpha1.LabelSelectable))

	operate(spoke, "gear", `{"phase":"Turning"}`)
	rig.Eventually(t, func() error {
		phase, _, _ := unstructured.NestedString(awaitWidget(s, "gear").Object, "status", "phase")
		return rig.Equal("Turning", phase)
	})
	s.Apply(widget(s, "gear", "teeth: 13"))
	rig.Eventually(t, func() error {
		teeth, _, _ := unstructured.NestedInt64(awaitWidget(spoke, "gear").Object, "spec", "teeth")
		return rig.Equal(13, teeth)
	})
}

func TestAResourceThatNoControllerHasSeenHoldsTheNextWaveAndTheCatalogKnowsBetter(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	spoke := s.On(eu)
	rollout := rig.Operator{Group: "argoproj.io", Kind: "Rollout", Plural: "rollouts"}
	monitor := rig.Operator{Group: "monitoring.coreos.com", Kind: "ServiceMonitor", Plural: "servicemonitors"}
	rollout.Install(s, eu)
	monitor.Install(s, eu)
	spoke.Apply(flow.Documents(strings.Replace(widgetCRD(s), "subresources: {status: {}},", "", 1), widgetRole(s, v1alpha1.LabelAggregateToTenant)))
	s.Apply(bundle("site", manifests(monitor.Manifest("web"), widget(s, "gear"), rollout.Manifest("web"), configMap("later, annotations: {nave.dev/wave: '1'}", "1"))))
	s.AwaitNotReady("bundle/site", "Rollout", "has not written a status", v1alpha1.AnnotationNoStatus)

	rollout.Report(spoke, "web", `{"observedGeneration":"1","phase":"Degraded","abort":true,"message":"the error rate is too high"}`)
	s.AwaitStalled("bundle/site", "aborted", "the error rate is too high")
	rig.Must(t, spoke.Absent("later", &corev1.ConfigMap{}))
	rollout.Report(spoke, "web", `{"phase":"Healthy","abort":null,"message":null}`)
	s.AwaitReady("bundle/site", "1 object applied with health unchecked")
}
