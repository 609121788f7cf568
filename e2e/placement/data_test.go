package placement_test

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
)

const (
	// soonElsewhere starts on us, and goes to eu a second after us has fallen silent.
	soonElsewhere = "{count: 1, prefer: [{clusters: [" + us + "], weight: 2}, {clusters: [" + eu + "], weight: 1}], failover: {after: 1s}}"
	working       = `{"conditions":[{"type":"Ready","status":"True"}]}`
)

var database = rig.Operator{Group: "db.example.com", Kind: "Database", Plural: "databases"}

func bundleOf(name, placement string, manifests ...string) string {
	return flow.Resource("Bundle", name, "placement: "+placement, flow.List("manifests", manifests...))
}

func TestWorkThatMayHoldDataStaysOnASilentClusterAndAnOldCopyIsNotForgotten(t *testing.T) {
	s := alone(t)
	database.Install(s, eu, us)
	claimOn := func(cluster string) string {
		return "overrides: [{clusters: [" + cluster + "], merge: {manifests: [{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: of-" + cluster +
			"}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]}}]"
	}
	pods := flow.Components(flow.Component("web", flow.Pods("web:1")))
	s.Apply(flow.Documents(
		bundleOf("orders", soonElsewhere, database.Manifest("orders")),
		bundleOf("cache", soonElsewhere, database.Manifest("cache, annotations: {nave.dev/stateless: 'true'}")),
		flow.App("claimed", soonElsewhere, pods, claimOn(us)),
		flow.App("free", soonElsewhere, pods, claimOn(ap))))
	database.Report(s.On(us), "orders", working)
	database.Report(s.On(us), "cache", working)
	original := database.Await(s.On(us), "orders")
	rig.Await[appsv1.Deployment](s.On(us), "claimed-web")
	for _, name := range []string{"bundle/orders", "bundle/cache", "app/free"} {
		s.AwaitReady(name)
	}

	back := s.Silence(us)
	database.Report(s.On(eu), "cache", working)
	s.AwaitReady("bundle/cache")
	former := s.AwaitReady("app/free", "an old copy may still run on "+us).FormerClusters
	s.AwaitCondition("bundle/orders", v1alpha1.ConditionReady, metav1.ConditionUnknown, us, "Database "+s.Namespace+"/orders", v1alpha1.AnnotationStateless, "starts empty")
	s.AwaitCondition("app/claimed", v1alpha1.ConditionReady, metav1.ConditionUnknown, us, "volume claims")
	listed, err := s.TryNave("", "pods", "app/free")
	rig.Must(t, s.On(eu).Absent("orders", database.Blank()), s.On(eu).Absent("claimed-web", &appsv1.Deployment{}),
		rig.Mentions(s.Nave("explain", "bundle/orders"), "Database "+s.Namespace+"/orders", "no failover"),
		rig.Expect(len(former) == 1 && former[0].Name == us && !former[0].Removed, "got the former clusters %+v", former),
		rig.Mentions(s.Nave("status", "app/free"), "old copy may still run"), rig.Mentions(s.Nave("explain", "app/free"), "old copy may still run"),
		rig.Mentions(listed, eu), rig.Fails(err, us+": an old copy may still run"))

	back()
	s.On(us).AwaitGone("cache", database.Blank())
	rig.Await(s, "free", func(app *v1alpha1.App) error { return rig.Equal(nil, app.Status.FormerClusters) })
	s.AwaitReady("bundle/orders")
	rig.Must(t, rig.Equal(original.GetUID(), database.Await(s.On(us), "orders").GetUID()))
}

func TestAMoveWaitsForAReadableReplacementAndLeavesTheOldDataInPlace(t *testing.T) {
	s := alone(t)
	database.Install(s, eu, us)
	on := func(cluster string) string {
		return bundleOf("orders", flow.On(cluster), database.Manifest("orders"), flow.Object("v1", "ConfigMap", "settings"))
	}
	s.Apply(on(us))
	database.Report(s.On(us), "orders", working)
	s.AwaitReady("bundle/orders")
	original := database.Await(s.On(us), "orders")

	s.Apply(on(eu))
	s.AwaitNotReady("bundle/orders", eu, "has not written a status")
	database.Report(s.On(eu), "orders", `{"shards":3}`)
	s.AwaitStalled("bundle/orders", "HealthUnknown", "the old copy stays on "+us, "spec.health")
	rig.Must(t, s.On(us).Fetch("settings", &corev1.ConfigMap{}))

	database.Report(s.On(eu), "orders", working)
	former := s.AwaitReady("bundle/orders", "left in place on "+us).FormerClusters
	left := database.Await(s.On(us), "orders")
	rig.Must(t, s.On(us).Absent("settings", &corev1.ConfigMap{}), rig.Equal(original.GetUID(), left.GetUID()), rig.Equal("", left.GetLabels()[v1alpha1.LabelOwner]),
		rig.Equal([]string{"Database " + s.Namespace + "/orders"}, former[0].Retained), rig.Mentions(s.Nave("status", "bundle/orders"), "no longer managed", "Database"))

	t.Log("The list follows the cluster, and deleting the Bundle deletes only what it manages")
	s.Apply(on(us))
	s.AwaitReady("bundle/orders", "left in place on "+eu)
	s.On(eu).Delete(database.Await(s.On(eu), "orders"))
	s.Stop(eu)()
	rig.Await(s, "orders", func(b *v1alpha1.Bundle) error { return rig.Equal(nil, b.Status.FormerClusters) })
	s.Kubectl("delete", "bundle", "orders")
	rig.Must(t, s.On(us).Absent("orders", database.Blank()))
}

func TestACanaryThatFallsSilentOnAChangeHoldsItsStageThroughItsFailover(t *testing.T) {
	s := alone(t)
	shop := func(template string) string {
		return flow.App("shop", "{replicaMode: Divide, failover: {after: 1s}}", "rollout: {stages: [{name: canary, clusters: ["+eu+", "+us+"]}]}",
			flow.Components(flow.Component("web", "replicas: 3", template)))
	}
	s.Apply(shop(flow.Pods("web:1")))
	s.AwaitReady("app/shop")
	stop := s.Stop(eu)
	s.Apply(shop(flow.Pods("web:2")))
	rig.Await(s.On(us), "shop-web", rig.Image("web:2"))
	rig.Await(s, "shop", func(app *v1alpha1.App) error {
		stage := app.Status.Rollout.Stages[0]
		return rig.Expect(app.Status.Summary.Clusters == 2 && stage.Ready == 1 && stage.Phase == v1alpha1.StageUpdating, "got %+v", app.Status)
	})
	s.AwaitNotReady("app/shop", eu, "fell silent after getting the revision")
	rig.Must(t, rig.Image("web:1")(rig.Get[appsv1.Deployment](s.On(ap), "shop-web")))

	s.Kubectl("patch", "app/shop", "--type=merge", "-p", `{"spec":{"placement":{"clusters":["`+us+`","`+ap+`"]}}}`)
	rig.Await(s.On(ap), "shop-web", rig.Image("web:2"))
	stop()
	s.AwaitCluster(eu, metav1.ConditionTrue)
}
