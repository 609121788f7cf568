package apps_test

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"

	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
)

const claimName = "data-shop-db-0"

func database(size, version string) string {
	return flow.Component("db", "type: StatefulSet", flow.Pods("db:"+version), "storage: [{name: data, mountPath: /data, size: "+size+", storageClassName: manual}]")
}

// provide binds the claim of a database, as a provisioner would.
func provide(s rig.Scene) *corev1.PersistentVolumeClaim {
	s.T.Helper()
	s.Apply("{apiVersion: v1, kind: PersistentVolume, metadata: {name: " + s.Namespace + "}, spec: {storageClassName: manual, capacity: {storage: 1Gi}, " +
		"accessModes: [ReadWriteOnce], hostPath: {path: /data}, claimRef: {namespace: " + s.Namespace + ", name: " + claimName + "}}}")
	return rig.Await[corev1.PersistentVolumeClaim](s, claimName)
}

func survives(s rig.Scene, claim *corev1.PersistentVolumeClaim) {
	s.T.Helper()
	s.AwaitGone("shop-db", &appsv1.StatefulSet{})
	after := rig.Get[corev1.PersistentVolumeClaim](s, claim.Name)
	rig.Must(s.T, rig.Expect(after.UID == claim.UID && after.DeletionTimestamp == nil, "the claim on %s was deleted", s.Cluster))
}

func TestClaimsSurviveAMoveAndARemovedComponentUntilDeleteAll(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	s.Apply(flow.App("shop", flow.On(prodA), flow.Components(database("1Gi", "1"))))
	first := provide(s.On(prodA))
	s.AwaitReady("app/shop")

	s.Apply(flow.App("shop", flow.On(prodB), flow.Components(database("1Gi", "1"))))
	second := provide(s.On(prodB))
	s.AwaitReady("app/shop")
	survives(s.On(prodA), first)

	s.Apply(web("shop", prodB, "a:1", "deletionPolicy: DeleteAll"))
	s.AwaitReady("app/shop")
	survives(s.On(prodB), second)

	s.Kubectl("delete", "app", "shop")
	s.On(prodA).AwaitGone(claimName, &corev1.PersistentVolumeClaim{})
	s.On(prodB).AwaitGone(claimName, &corev1.PersistentVolumeClaim{})
}

func TestAnImmutableChangeIsNamedAndClaimsSurviveTheApp(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	spoke := s.On(canary)
	s.Apply(flow.App("shop", flow.On(canary), flow.Components(database("1Gi", "1"))))
	claim := provide(spoke)
	s.AwaitReady("app/shop")
	before := rig.Get[appsv1.StatefulSet](spoke, "shop-db")

	s.Apply(flow.App("shop", flow.On(canary), flow.Components(database("2Gi", "2"))))
	s.AwaitStalled("app/shop", "ImmutableField", "db", "spec.volumeClaimTemplates[0].spec.resources.requests.storage")
	after := rig.Get[appsv1.StatefulSet](spoke, "shop-db")
	rig.Must(t, rig.Expect(after.UID == before.UID && after.Generation == before.Generation, "the StatefulSet was changed"))

	s.Apply(flow.App("shop", flow.On(canary), flow.Components(database("1Gi", "2"))))
	s.AwaitReady("app/shop")
	s.Kubectl("delete", "app", "shop")
	survives(spoke, claim)
}

func TestAServicesImmutableChangeLeavesItsWorkloadAloneToo(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	s.Apply(flow.App("shop", flow.On(canary), flow.Components(flow.Component("web", flow.Pods("a:1"), "service: {ports: [{port: 80}]}"))))
	s.AwaitReady("app/shop")
	running := rig.Get[appsv1.Deployment](s.On(canary), "shop-web")

	s.Apply(flow.App("shop", flow.On(canary), flow.Components(flow.Component("web", flow.Pods("a:2"), "service: {clusterIP: None, ports: [{port: 80}]}"))))
	s.AwaitStalled("app/shop", "ImmutableField", "clusterIP")
	s.On(canary).Untouched(running)
}

func TestAComponentChangesItsStrategyAndItsType(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	spoke := s.On(canary)
	shop := func(fields ...string) {
		s.Apply(flow.App("shop", flow.On(canary), flow.Components(flow.Component("web", append(fields, flow.Pods("a:1"))...))))
		s.AwaitReady("app/shop")
	}
	shop()
	shop("strategy: {type: Recreate}")
	strategy := rig.Get[appsv1.Deployment](spoke, "shop-web").Spec.Strategy
	rig.Must(t, rig.Expect(strategy.Type == appsv1.RecreateDeploymentStrategyType, "got %+v", strategy))
	shop("strategy: {rollingUpdate: {maxSurge: 3}}")
	strategy = rig.Get[appsv1.Deployment](spoke, "shop-web").Spec.Strategy
	rig.Must(t, rig.Expect(strategy.RollingUpdate.MaxSurge.IntVal == 3, "got %+v", strategy))

	shop("type: StatefulSet")
	shop("type: StatefulSet", "strategy: {type: OnDelete}")
	rig.Must(t, spoke.Absent("shop-web", &appsv1.Deployment{}),
		rig.Expect(rig.Get[appsv1.StatefulSet](spoke, "shop-web").Spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType, "want OnDelete"))
}

func TestTheAutoscalerOwnsReplicasWithinDividedBounds(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	spoke := s.On(prodA)
	shop := func(version, count string) {
		s.Apply(flow.App("shop", "{clusterSelector: {matchLabels: {tier: prod}}, replicaMode: Divide}", flow.Components(flow.Component("web", flow.Pods(version), count))))
		s.AwaitReady("app/shop")
	}
	shop("a:1", "autoscaling: {minReplicas: 4, maxReplicas: 10}")
	bounds := rig.Get[autoscalingv2.HorizontalPodAutoscaler](spoke, "shop-web").Spec
	rig.Must(t, rig.Expect(*bounds.MinReplicas == 2 && bounds.MaxReplicas == 5, "want 2 to 5 replicas, got %+v", bounds),
		rig.Replicas(2)(rig.Get[appsv1.Deployment](spoke, "shop-web")))

	// The simulated nodes have no metrics, so the test scales as the autoscaler would.
	spoke.Kubectl("scale", "deployment/shop-web", "--replicas=4")
	shop("a:2", "autoscaling: {minReplicas: 4, maxReplicas: 12}")
	rig.Await(spoke, "shop-web", rig.Image("a:2"), rig.Replicas(4))
	rig.Must(t, rig.Expect(len(spoke.Events("Drift")) == 0, "scaling was taken for drift"))

	shop("a:2", "replicas: 2")
	rig.Await(spoke, "shop-web", rig.Replicas(1))
	spoke.AwaitGone("shop-web", &autoscalingv2.HorizontalPodAutoscaler{})
}
