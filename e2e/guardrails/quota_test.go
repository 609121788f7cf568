package guardrails_test

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/hack/testbed"
)

func limit(s rig.Scene, hard string) {
	s.T.Helper()
	s.Apply(flow.Resource("FleetQuota", "team", "hard: {"+hard+"}"))
	awaitUsed(s)
}

func awaitUsed(s rig.Scene, words ...string) {
	s.T.Helper()
	rig.Await(s, "team", func(quota *v1alpha1.FleetQuota) error {
		return errors.Join(rig.Equal(quota.Generation, quota.Status.ObservedGeneration), rig.Mentions(quota.Status.Summary, words...))
	})
}

func requesting(image, cpu string) string {
	return flow.Pods(image, "resources: {requests: {cpu: "+cpu+"}}")
}

func TestGrowthPastAQuotaWaitsWhileShrinkingGoesOnAndNoTenantRaisesIt(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	tenant := s.Grant("admin", s.Namespace)
	app := func(image, cpu string, replicas int) string {
		return flow.App("shop", flow.On(eu, us), flow.Components(flow.Component("web", fmt.Sprint("replicas: ", replicas), requesting(image, cpu))))
	}
	s.Apply(app("web:1", "100m", 3))
	s.AwaitReady("app/shop")
	limit(s, "requests.cpu: 500m, pods: 8")
	awaitUsed(s, "pods: 6/8", "requests.cpu: 600m/500m")
	s.AwaitReady("app/shop")

	_, raising := s.TryKubectl("", "patch", "fleetquota", "team", "--type=merge", "-p", `{"spec":{"hard":{"pods":"99"}}}`, tenant)
	_, deleting := s.TryKubectl("", "delete", "fleetquota", "team", tenant)
	_, lying := s.TryKubectl("", "patch", "fleetquota", "team", "--subresource=status", "--type=merge", "-p", `{"status":{"used":{"pods":"0"}}}`, tenant)
	rig.Must(t, rig.Fails(raising, "forbidden"), rig.Fails(deleting, "forbidden"), rig.Fails(lying, "forbidden"),
		rig.Mentions(s.Kubectl("get", "fleetquota", tenant), "pods: 6/8"))

	// A new image of the same size goes out, and the replicas wait.
	plan, _ := s.TryNave(app("web:2", "100m", 4), "plan", "-f", "-", tenant)
	rig.Must(t, rig.Mentions(plan, "QuotaExceeded", "200m more"))
	s.Apply(app("web:2", "100m", 4))
	s.AwaitStalled("app/shop", "QuotaExceeded", "requests.cpu (200m more, with 600m of 500m used in the FleetQuota team)")
	awaitImages(s, "web:2 web:2 -")
	s.AwaitEvents("Stalled", "QuotaExceeded")
	rig.Must(t, rig.Mentions(s.Nave("explain", "app/shop", tenant), "QuotaExceeded", "runs 3 of 3 web"))
	rig.Must(t, rig.Equal([]int32{3, 3, 0}, s.Shares("shop-web")))

	// Fewer replicas go out, and larger pods wait.
	s.Apply(app("web:3", "400m", 2))
	s.AwaitShares("shop-web", 2, 2, 0)
	awaitUsed(s, "requests.cpu: 400m/500m")
	awaitHeld(s, "web:2 web:2 -", "QuotaExceeded", "1200m more")

	limit(s, "requests.cpu: 2, pods: 8")
	s.AwaitReady("app/shop")
	awaitUsed(s, "pods: 4/8", "requests.cpu: 1600m/2")
}

func TestTwentyAppsAtOnceDoNotOvershootEvenIfTheHubIsKilledAndFreedRoomIsTaken(t *testing.T) {
	s := fleet.Scene(t)
	limit(s, "pods: 14")
	created := s.Creations("deployments")
	var applying sync.WaitGroup
	failures := make([]error, 20)
	for i := range failures {
		applying.Go(func() {
			failures[i] = s.TryApply(flow.App(fmt.Sprint("app-", i), flow.On(eu, us), flow.Components(flow.Component("web", flow.Pods("web:1")))))
		})
	}
	applying.Wait()
	rig.Must(t, failures...)
	s.Stop(testbed.Hub)()
	awaitVerdicts := func(wantReady, wantWaiting int) (ready []v1alpha1.App) {
		t.Helper()
		rig.Eventually(t, func() error {
			var apps v1alpha1.AppList
			rig.Must(t, s.Client().List(t.Context(), &apps, client.InNamespace(s.Namespace)))
			waiting := 0
			ready = nil
			for _, app := range apps.Items {
				if condition := meta.FindStatusCondition(app.Status.Conditions, v1alpha1.ConditionReady); condition != nil && condition.Reason == "Ready" && app.DeletionTimestamp == nil {
					ready = append(ready, app)
				} else if condition != nil && condition.Reason == "QuotaExceeded" {
					waiting++
				}
			}
			return rig.Equal([]int{wantReady, wantWaiting}, []int{len(ready), waiting})
		})
		return ready
	}
	ready := awaitVerdicts(7, 13)
	awaitUsed(s, "pods: 14/14")
	rig.Must(t, rig.Equal(14, created()))
	s.Delete(&ready[0])
	awaitVerdicts(7, 12)
	rig.Must(t, rig.Equal(16, created()))
}

func TestAFullQuotaBlocksNoFailoverEvenWhileGrowthWaits(t *testing.T) {
	s := fleet.Scene(t)
	limit(s, "pods: 11")
	single := "{count: 1, failover: {after: 1s}, prefer: [{clusters: [" + eu + "], weight: 100}, {clusters: [" + us + "], weight: 50}]}"
	s.Apply(shop(single, "web:1", 2))
	s.Apply(flow.App("api", "{replicaMode: Divide, failover: {after: 1s}}",
		flow.Components(flow.Component("web", "autoscaling: {minReplicas: 3, maxReplicas: 9}", requesting("web:1", "10m")))))
	s.AwaitReady("app/shop")
	s.AwaitShares("api-web", 1, 1, 1)
	awaitUsed(s, "pods: 11/11")
	s.Apply(shop(single, "web:1", 5))
	s.AwaitStalled("app/shop", "QuotaExceeded")
	s.Apply(flow.App("late", flow.On(ap), flow.Components(flow.Component("web", flow.Pods("web:1")))))
	s.AwaitStalled("app/late", "QuotaExceeded")

	back := s.Silence(eu)
	rig.Await(s.On(us), "shop-web", rig.Replicas(2))
	rig.Eventually(t, func() error {
		shares := s.Shares("api-web")
		return rig.Equal(3, shares[1]+shares[2])
	})
	back()
	s.On(eu).AwaitGone("shop-web", &appsv1.Deployment{})
	awaitUsed(s, "pods: 11/11")
	rig.Must(t, s.On(ap).Absent("late-web", &appsv1.Deployment{}))
}

func TestAQuotaCountsEveryKindAfterOverridesWithAutoscalersAtTheirMaximum(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	limit(s, "pods: 26, cpu: 9, requests.storage: 9Gi, services.nodeports: 9, count/cronjobs.batch: 9")
	pods := "selector: {matchLabels: {app: x}}, template: {metadata: {labels: {app: x}}, spec: {containers: [{name: x, image: x, resources: {limits: {cpu: 10m}}}]}}"
	s.Apply(flow.Documents(
		// 2 on one cluster, and 4 of 50m on the other.
		flow.App("shop", flow.On(eu, us), flow.Components(flow.Component("web", "replicas: 2", requesting("web:1", "10m"))),
			"overrides: [{clusters: ["+us+"], merge: {components: [{name: web, replicas: 4, "+requesting("web:1", "50m")+"}]}}]"),
		// Up to 6, one on each of 2 nodes, 2 with a volume each, and 1.
		flow.Resource("Bundle", "parts", "placement: "+flow.On(eu), flow.List("manifests",
			flow.Object("apps/v1", "Deployment", "api", "spec: {"+pods+"}"),
			flow.Object("autoscaling/v2", "HorizontalPodAutoscaler", "api", "spec: {maxReplicas: 6, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: api}}"),
			flow.Object("apps/v1", "DaemonSet", "agent", "spec: {"+pods+"}"),
			flow.Object("apps/v1", "StatefulSet", "db", "spec: {replicas: 2, "+pods+
				", volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]}"),
			flow.Object("batch/v1", "CronJob", "nightly", "spec: {schedule: '0 0 1 1 *', jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: x, image: x}]}}}}}"),
			flow.Object("v1", "Service", "api", "spec: {type: NodePort, ports: [{port: 80}]}"))),
		// 5 for the whole fleet.
		flow.Resource("Bundle", "divided", "placement: {replicaMode: Divide}", flow.List("manifests",
			flow.Object("apps/v1", "Deployment", "front", "spec: {replicas: 5, "+pods+"}"))),
		flow.Pool(flow.On(ap), 0, 2, flow.Pods("tool:1")),
	))
	awaitUsed(s, "pods: 24/26", "cpu: 370m/9", "requests.storage: 2Gi/9Gi", "services.nodeports: 1/9", "count/cronjobs.batch: 1/9")

	// Two steps run together, and the third after them. The second run has to wait for the first.
	step := func(name string, fields ...string) string {
		return flow.Component(name, append(fields, flow.ManualPods("tool:1"))...)
	}
	s.Apply(flow.Documents(flow.Workflow(flow.On(ap), []string{step("a"), step("b"), step("c", "dependsOn: [a, b]")}), flow.Run("first")))
	s.AwaitRun("first", v1alpha1.RunRunning)
	awaitUsed(s, "pods: 26/26")
	s.Apply(flow.Run("second"))
	s.AwaitRun("second", v1alpha1.RunQueued, "QuotaExceeded", "pods (2 more, with 26 of 26 used")
	for range 2 {
		s.On(ap).Play(s.On(ap).AwaitPendingPod(client.MatchingLabels{v1alpha1.LabelRun: "first"}), rig.Exited(1))
	}
	s.AwaitRun("second", v1alpha1.RunRunning)
}

func TestAQuantityThatWouldKeepTheHubBusyForHoursStallsItsResource(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	limit(s, "cpu: 1")
	for name, cpu := range map[string]string{"tiny": "'1e-999999999'", "huge": "'1e999999999'"} {
		pods := requesting("web:1", cpu)
		s.Apply(flow.Documents(
			flow.App(name, "{}", flow.Components(flow.Component("web", pods))),
			flow.App(name+"-override", "{}", flow.Components(flow.Component("web", flow.Pods("web:1"))), "overrides: [{merge: {components: [{name: web, "+pods+"}]}}]"),
			flow.Resource("Bundle", name, "placement: {replicaMode: Divide}", flow.List("manifests", flow.Object("apps/v1", "Deployment", "web", "spec: {"+pods+"}"))),
			flow.Resource("Bundle", name+"-override", "placement: {}", flow.List("manifests", flow.Object("apps/v1", "Deployment", "web", "spec: {"+flow.Pods("web:1")+"}")),
				"overrides: [{merge: {spec: {"+pods+"}}}]"),
			flow.Resource("Workflow", name, flow.List("steps", flow.Component("a", pods))),
		))
		for _, resource := range []string{"app/" + name, "app/" + name + "-override", "bundle/" + name, "bundle/" + name + "-override"} {
			s.AwaitStalled(resource, "requests.cpu is too large or too small")
		}
		rig.Eventually(t, func() error {
			return rig.Mentions(s.Nave("status", "workflow/"+name), "requests.cpu is too large or too small")
		})
	}
}

func TestADrainMovesWorkWhoseGrowthWaits(t *testing.T) {
	s := fleet.Scene(t)
	s.ResetAtEnd(eu)
	limit(s, "pods: 2")
	single := "{count: 1, prefer: [{clusters: [" + eu + "], weight: 100}, {clusters: [" + us + "], weight: 50}]}"
	s.Apply(shop(single, "web:1", 2))
	s.AwaitReady("app/shop")
	s.Apply(shop(single, "web:1", 3))
	s.AwaitStalled("app/shop", "QuotaExceeded")
	progress := s.Nave("drain", eu)
	rig.Must(t, rig.Expect(!strings.Contains(progress, "Stuck"), "got %s", progress), rig.Equal([]int32{0, 2, 0}, s.Shares("shop-web")))
}
