package bundles_test

import (
	"fmt"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
)

const (
	adopts = "adopt: Always"
	// gated holds a bundle back until there is one named gate.
	gated = "dependsOn: [{kind: Bundle, name: gate}]"
)

// awaitPassed waits until an object that was read from the cluster eu is a Bundle's, and checks that it is the very same one.
func awaitPassed(s rig.Scene, before client.Object, name string) {
	s.T.Helper()
	after, _ := before.DeepCopyObject().(client.Object)
	rig.Eventually(s.T, func() error {
		rig.Must(s.T, s.On(eu).Fetch(before.GetName(), after))
		rig.Must(s.T, rig.Equal(before.GetUID(), after.GetUID()), rig.Expect(after.GetDeletionTimestamp() == nil, "%s is being deleted", after.GetName()))
		return rig.Equal("Bundle/"+s.Namespace+"/"+name, after.GetAnnotations()[v1alpha1.AnnotationOwner])
	})
}

// volumeClaim returns a PersistentVolumeClaim that is healthy without a volume, and makes its class on both spokes.
func volumeClaim(s rig.Scene, name string) string {
	s.T.Helper()
	for _, cluster := range fleet.Spokes() {
		s.On(cluster).Apply(flow.Object("storage.k8s.io/v1", "StorageClass", s.Namespace, "provisioner: example.com/none", "volumeBindingMode: WaitForFirstConsumer"))
	}
	return flow.Object("v1", "PersistentVolumeClaim", name,
		"spec: {storageClassName: "+s.Namespace+", accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}")
}

func TestAnObjectPassesToTheBundleThatClaimsItOnceItsOwnerDropsIt(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	spoke, web := s.On(eu), deployment("web", flow.Pods("web:1"))
	s.Apply(bundle("old", manifests(configMap("other", "1"), web)))
	s.AwaitReady("bundle/old")
	before := rig.Get[appsv1.Deployment](spoke, "web")
	s.Apply(bundle("new", manifests(web)))
	s.AwaitStalled("bundle/new", "Conflict", "set adopt: Always")
	s.Apply(bundle("new", adopts, manifests(web)))
	s.AwaitStalled("bundle/new", "Conflict", "take it out of that Bundle")

	s.Apply(bundle("old", manifests(configMap("other", "1"))))
	awaitPassed(s, before, "new")
	s.AwaitReady("bundle/old")
	s.AwaitReady("bundle/new")
	rig.Must(t, rig.Equal(before.Spec, rig.Get[appsv1.Deployment](spoke, "web").Spec), rig.Equal(0, len(s.Events("Drift"))))

	s.Kubectl("delete", "bundle", "new")
	rig.Must(t, spoke.Absent("web", &appsv1.Deployment{}))
}

func TestARenamedBundleKeepsItsObjectsAndPrunesThemAsBefore(t *testing.T) {
	t.Parallel()
	for _, rename := range []struct {
		policy      string
		deleteFirst bool
	}{{"Delete", false}, {"DeleteAll", false}, {"Orphan", false}, {"Orphan", true}} {
		t.Run(fmt.Sprint(rename.policy, rename.deleteFirst), func(t *testing.T) {
			t.Parallel()
			s := fleet.Scene(t)
			spoke := s.On(eu)
			s.Apply(bundle("old", manifests(configMap("page", "1"))))
			s.AwaitReady("bundle/old")
			spoke.Apply(configMap("theirs", "1"))
			content := manifests(configMap("page", "1"), configMap("theirs", "1"), configMap("kept, annotations: {"+keep+"}", "1"),
				volumeClaim(s, "data"), job("setup", flow.Pods("setup:1")))
			s.Apply(bundle("old", adopts, "deletionPolicy: "+rename.policy, content))
			s.AwaitReady("bundle/old")
			objects := []client.Object{
				rig.Get[corev1.ConfigMap](spoke, "page"), rig.Get[corev1.ConfigMap](spoke, "theirs"), rig.Get[corev1.ConfigMap](spoke, "kept"),
				rig.Get[corev1.PersistentVolumeClaim](spoke, "data"), rig.Get[batchv1.Job](spoke, "setup"),
			}

			if !rename.deleteFirst {
				s.Apply(bundle("new", adopts, content))
				s.AwaitStalled("bundle/new", "Conflict")
			}
			s.Kubectl("delete", "bundle", "old")
			s.Apply(bundle("new", adopts, content))
			s.AwaitReady("bundle/new")
			for _, object := range objects {
				awaitPassed(s, object, "new")
			}

			s.Apply(bundle("new", manifests(configMap("other", "1"))))
			s.AwaitReady("bundle/new")
			rig.Must(t, spoke.Absent("page", &corev1.ConfigMap{}), spoke.Absent("setup", &batchv1.Job{}),
				spoke.Fetch("theirs", &corev1.ConfigMap{}), spoke.Fetch("kept", &corev1.ConfigMap{}),
				rig.Expect(rig.Get[corev1.PersistentVolumeClaim](spoke, "data").DeletionTimestamp == nil, "the claim is being deleted"))
		})
	}
}

func TestAHeldBundleTakesWhatItClaimsAndChangesItOnlyInItsTurn(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	spoke := s.On(eu)
	s.Apply(bundle("old", manifests(configMap("page", "old"), configMap("unwanted", "old"))))
	s.AwaitReady("bundle/old")
	page := rig.Get[corev1.ConfigMap](spoke, "page")
	s.Apply(flow.Documents(
		bundle("new", adopts, gated, manifests(configMap("page", "new"))),
		bundle("fickle", adopts, gated, manifests(configMap("unwanted", "new")))))
	s.AwaitNotReady("bundle/new", "waiting for Bundle gate")
	s.AwaitNotReady("bundle/fickle", "waiting for Bundle gate")

	s.Kubectl("delete", "bundle", "old")
	rig.Must(t, holds("old")(rig.Get[corev1.ConfigMap](spoke, "page")), holds("old")(rig.Get[corev1.ConfigMap](spoke, "unwanted")))
	s.Kubectl("delete", "bundle", "fickle")
	rig.Must(t, spoke.Absent("unwanted", &corev1.ConfigMap{}))
	s.Apply(bundle("gate", manifests(configMap("gate", "1"))))
	rig.Await(spoke, "page", holds("new"))
	awaitPassed(s, page, "new")
}

func TestTwoBundlesSwapObjectsInOneApply(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	apply := func(left, right string) {
		late := configMap("late, annotations: {nave.dev/wave: '1'}", left)
		s.Apply(flow.Documents(
			bundle("left", adopts, manifests(configMap(left, "left"), late)),
			bundle("right", adopts, manifests(configMap(right, "right")))))
		s.AwaitReady("bundle/left")
		s.AwaitReady("bundle/right")
	}
	apply("a", "b")
	a, b := rig.Get[corev1.ConfigMap](s.On(eu), "a"), rig.Get[corev1.ConfigMap](s.On(eu), "b")
	apply("b", "a")
	awaitPassed(s, a, "right")
	awaitPassed(s, b, "left")
}

func TestAClaimMayComeJustAfterAnAppsDropAndOneOfTwoWins(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	spoke := s.On(eu)
	app := func(more ...string) string {
		return flow.App("shop", flow.On(eu), append(more, flow.Components(flow.Component("web", flow.Pods("web:1"))))...)
	}
	s.Apply(app(manifests(configMap("page", "app"))))
	s.AwaitReady("app/shop")
	page := rig.Get[corev1.ConfigMap](spoke, "page")

	s.Apply(flow.Documents(app(), bundle("one", adopts, manifests(configMap("page", "one"))), bundle("two", adopts, manifests(configMap("page", "two")))))
	winner := rig.Await(spoke, "page", func(c *corev1.ConfigMap) error { return rig.Expect(c.Data["key"] != "app", "page has not changed") }).Data["key"]
	loser := map[string]string{"one": "two", "two": "one"}[winner]
	awaitPassed(s, page, winner)
	s.AwaitStalled("bundle/"+loser, "Conflict", winner)
	s.Kubectl("delete", "bundle", winner)
	awaitPassed(s, page, loser)
}

func TestAStatefulSetTakesItsVolumesAlong(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	spoke := s.On(eu)
	content := manifests(flow.Object("apps/v1", "StatefulSet", "db", `spec: {replicas: 0, selector: {matchLabels: {app: db}},
  template: {metadata: {labels: {app: db}}, spec: {containers: [{name: main, image: 'db:1'}]}},
  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]}`))
	s.Apply(bundle("old", "deletionPolicy: DeleteAll", content))
	s.AwaitReady("bundle/old")
	spoke.Apply(volumeClaim(s, "data-db-0"))
	s.Apply(bundle("new", adopts, gated, "deletionPolicy: DeleteAll", content))
	s.AwaitNotReady("bundle/new", "waiting for Bundle gate")

	s.Kubectl("delete", "bundle", "old")
	rig.Must(t, rig.Expect(rig.Get[corev1.PersistentVolumeClaim](spoke, "data-db-0").DeletionTimestamp == nil, "the claim is being deleted"))
	s.Kubectl("delete", "bundle", "new")
	spoke.AwaitGone("data-db-0", &corev1.PersistentVolumeClaim{})
}

func TestAClusterThatWorkHasLeftIsForgottenOnceABundleTakesWhatWasLeft(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	content := manifests(volumeClaim(s, "data"))
	s.Apply(bundle("old", content))
	s.AwaitReady("bundle/old")
	s.Apply(flow.Resource("Bundle", "old", content, "placement: "+flow.On(us)))
	rig.Await(s, "old", func(b *v1alpha1.Bundle) error {
		return rig.Expect(len(b.Status.FormerClusters) == 1 && b.Status.FormerClusters[0].Removed, "got %+v", b.Status.FormerClusters)
	})
	s.Apply(bundle("new", adopts, content))
	rig.Await(s, "old", func(b *v1alpha1.Bundle) error { return rig.Equal(0, len(b.Status.FormerClusters)) })
}

func TestAJobThatHasDeletedItselfChangesHandsAcrossARestartAndDoesNotRunAgain(t *testing.T) {
	s := fleet.Scene(t)
	spoke, runs := s.On(eu), s.Creations("jobs")
	once := func(name string) string { return job(name, flow.Pods("setup:1"), "ttlSecondsAfterFinished: 0") }
	s.Apply(bundle("old", manifests(once("first"), once("second"), configMap("page", "1"))))
	s.AwaitReady("bundle/old")
	spoke.AwaitGone("first", &batchv1.Job{})
	spoke.AwaitGone("second", &batchv1.Job{})
	page := rig.Get[corev1.ConfigMap](spoke, "page")
	s.Apply(bundle("eager", adopts, manifests(once("first"))))
	s.AwaitReady("bundle/eager")

	start := s.Stop(eu)
	s.Kubectl("delete", "bundle", "old", "--wait=false")
	s.Apply(bundle("held", adopts, gated, manifests(once("second"), configMap("page", "1"))))
	start()
	s.AwaitGone("old", &v1alpha1.Bundle{})
	s.Apply(bundle("gate", manifests(configMap("gate", "1"))))
	s.AwaitReady("bundle/held")
	awaitPassed(s, page, "held")
	rig.Must(t, rig.Equal(2, runs()))
}

func TestAClusterBundlesObjectPassesToNoTenant(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	spoke, within := s.On(eu), ", namespace: "+s.Namespace
	s.Apply(bundle("tenant", manifests(configMap("given", "tenant"))))
	s.AwaitReady("bundle/tenant")
	given := rig.Get[corev1.ConfigMap](spoke, "given")
	admins := applyClusterBundle(s, adopts, manifests(configMap("given"+within, "admin"), configMap("policy"+within, "admin")))
	policy := rig.Await[corev1.ConfigMap](spoke, "policy")

	s.Apply(bundle("tenant", adopts, manifests(configMap("policy", "tenant"))))
	s.AwaitReady(admins)
	s.AwaitStalled("bundle/tenant", "Conflict", "released")
	rig.Must(t, rig.Equal(given.UID, rig.Get[corev1.ConfigMap](spoke, "given").UID))
	s.Kubectl("delete", admins)
	rig.Must(t, spoke.Absent("given", &corev1.ConfigMap{}),
		rig.Expect(rig.Await(spoke, "policy", holds("tenant")).UID != policy.UID, "the tenant has kept the admin's object"))
}

func TestAnotherResourcesMarksDoNotMakeAnObjectNaves(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	spoke := s.On(eu)
	s.Apply(bundle("site", manifests(configMap("page", "1"))))
	s.AwaitReady("bundle/site")
	admins := applyClusterBundle(s, "deletionPolicy: Orphan", manifests(configMap("admins, namespace: "+s.Namespace, "1")))
	s.AwaitReady(admins)
	s.Kubectl("delete", admins)
	spoke.Apply(configMap("copied, annotations: {nave.dev/owner: Bundle/"+s.Namespace+"/old}", "1"))

	s.Apply(bundle("site", adopts, "deletionPolicy: DeleteAll", manifests(configMap("admins", "2"), configMap("copied", "2"))))
	s.AwaitReady("bundle/site")
	s.Kubectl("delete", "bundle", "site")
	rig.Must(t, spoke.Fetch("admins", &corev1.ConfigMap{}), spoke.Fetch("copied", &corev1.ConfigMap{}))
}

func TestDeleteAllSparesTheCRDOfAnObjectThatPassesOn(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	spoke, gear := s.On(eu), widget(s, "gear, annotations: {"+noStatus+"}")
	old := s.Namespace + "-old"
	s.Apply(flow.Resource("ClusterBundle", old, "deletionPolicy: DeleteAll", "placement: "+flow.On(eu), manifests(widgetCRD(s), gear)))
	s.AwaitReady("clusterbundle/" + old)
	before := awaitWidget(spoke, "gear")
	name := applyClusterBundle(s, adopts, manifests(gear))
	s.AwaitStalled(name, "Conflict")

	s.Kubectl("delete", "clusterbundle", old)
	s.AwaitReady(name)
	definition := rig.Get[apiextensionsv1.CustomResourceDefinition](spoke, "widgets."+group(s))
	rig.Must(t, rig.Expect(definition.DeletionTimestamp == nil, "the CRD is being deleted"), rig.Equal(before.GetUID(), awaitWidget(spoke, "gear").GetUID()))
}
