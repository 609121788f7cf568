package bundles_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
)

const keep = "helm.sh/resource-policy: keep"

func TestAnObjectThatHelmWouldKeepIsNeverDeleted(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	spoke := s.On(eu)
	frozen := func(value string) string {
		return flow.Object("v1", "ConfigMap", "frozen, annotations: {"+keep+", nave.dev/recreate: 'true'}", "immutable: true", "data: {key: '"+value+"'}")
	}
	s.Apply(bundle("site", manifests(configMap("dropped, annotations: {"+keep+"}", "1"), configMap("plain", "1"), frozen("1"))))
	s.AwaitReady("bundle/site")

	s.Apply(bundle("site", "deletionPolicy: DeleteAll", manifests(configMap("plain", "1"), frozen("2"))))
	s.AwaitStalled("bundle/site", "ImmutableField")
	s.Apply(bundle("site", "deletionPolicy: DeleteAll", manifests(configMap("plain", "1"), frozen("1"))))
	s.AwaitReady("bundle/site")
	rig.Must(t, rig.Equal("", rig.Get[corev1.ConfigMap](spoke, "dropped").Labels[v1alpha1.LabelOwner]))

	s.Kubectl("delete", "bundle", "site")
	rig.Must(t, spoke.Absent("plain", &corev1.ConfigMap{}), spoke.Fetch("dropped", &corev1.ConfigMap{}), holds("1")(rig.Get[corev1.ConfigMap](spoke, "frozen")))
}

func TestDeleteAllSparesTheCRDOfAnObjectThatIsKept(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	name := applyClusterBundle(s, "deletionPolicy: DeleteAll",
		manifests(widgetCRD(s), flow.Object("v1", "Namespace", s.Namespace), widget(s, "gear, annotations: {"+keep+", "+noStatus+"}")))
	s.AwaitReady(name)
	s.Kubectl("delete", name)
	definition := rig.Get[apiextensionsv1.CustomResourceDefinition](s.On(eu), "widgets."+group(s))
	rig.Must(t, rig.Expect(definition.DeletionTimestamp == nil, "the CRD is being deleted"), rig.Mentions(s.On(eu).Kubectl("get", definition.Name), "gear"))
}

func TestARollbackLeavesAResourceThatMayHoldDataAndAnEditDeletesIt(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	spoke, database := s.On(eu), rig.Operator{Group: group(s), Kind: "Database", Plural: "databases"}
	database.Install(s, eu)
	with := func(page string, more ...string) string {
		return bundle("site", manifests(append(more, configMap("page", page))...))
	}
	s.Apply(with("1"))
	s.AwaitReady("bundle/site")
	s.Apply(with("2", database.Manifest("orders")))
	database.Report(spoke, "orders", `{"phase":"Running"}`)
	s.AwaitReady("bundle/site")

	s.Nave("rollout", "undo", "bundle/site")
	rig.Await(s, "site", func(b *v1alpha1.Bundle) error {
		return rig.Mentions(b.Status.Clusters[0].Message, "left in place", "Database")
	})
	rig.Must(t, spoke.Fetch("orders", database.Blank()))

	s.Apply(with("3", database.Manifest("orders")))
	s.AwaitReady("bundle/site")
	s.Apply(with("4"))
	spoke.AwaitGone("orders", database.Blank())
}
