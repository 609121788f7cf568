package apps_test

import (
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
)

func TestAPodsFaultReachesTheHubAndHoldsUpNothingElse(t *testing.T) {
	t.Parallel()
	for reason, container := range map[string]corev1.ContainerStatus{
		"ImagePullBackOff": rig.Waiting("ErrImagePull", "no such image"),
		"CrashLoopBackOff": rig.Crashing(3),
	} {
		t.Run(reason, func(t *testing.T) {
			t.Parallel()
			s := fleet.Scene(t)
			s.Apply(flow.App("shop", flow.On(prodA, prodB), flow.Components(flow.Component("api", flow.ManualPods("a:1")), flow.Component("web", flow.Pods("a:1")))))
			s.On(prodA).Play(s.On(prodA).AwaitPendingPod(rig.Of("api")), rig.Running())
			s.On(prodB).Play(s.On(prodB).AwaitPendingPod(rig.Of("api")), container)

			s.AwaitNotReady("app/shop", prodB, "api", reason)
			rig.Await(s, "shop", func(shop *v1alpha1.App) error {
				summary, api := shop.Status.Summary, componentStatus(shop, "api")
				return rig.Expect(summary.Ready == 1 && summary.Failed == 1 && shop.Status.Clusters[0].Name == prodB &&
					api.ReadyReplicas == 1 && rig.Mentions(api.Message, prodB, reason) == nil &&
					componentStatus(shop, "web").Ready == metav1.ConditionTrue, "got %+v", shop.Status)
			})
			s.AwaitCondition("app/shop", v1alpha1.ConditionAvailable, metav1.ConditionTrue)
		})
	}
}

func TestAnOldPodsFaultIsNotBlamedOnItsReplacement(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	spoke := s.On(canary)
	s.Apply(flow.App("shop", flow.On(canary), flow.Components(flow.Component("web", flow.ManualPods("a:1")))))
	spoke.Play(spoke.AwaitPendingPod(rig.Of("web")), rig.Crashing(1))
	s.AwaitNotReady("app/shop", "CrashLoopBackOff")

	s.Apply(flow.App("shop", flow.On(canary), flow.Components(flow.Component("web", flow.ManualPods("a:2")))))
	s.AwaitNotReady("app/shop", "Progressing", "0 of 1 replicas")
	spoke.Play(spoke.AwaitPendingPod(rig.Of("web")), rig.Running())
	s.AwaitReady("app/shop")
}

func TestAnUnschedulablePodReachesTheHub(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	s.Apply(flow.App("shop", flow.On(canary), flow.Components(flow.Component("web", flow.Pods("a:1", "resources: {requests: {cpu: 900}}")))))
	s.AwaitNotReady("app/shop", canary, "web", "Unschedulable", "Insufficient cpu")
}

func TestAQuotasRefusalReachesTheHub(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"Deployment", "StatefulSet"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			s := fleet.Scene(t)
			spoke := s.On(canary)
			spoke.Apply("{apiVersion: v1, kind: Namespace, metadata: {name: " + s.Namespace + ", labels: {nave.dev/tenant: 'true'}}}\n---\n" +
				"{apiVersion: v1, kind: ResourceQuota, metadata: {name: none}, spec: {hard: {pods: 0}}}")
			rig.Await(spoke, "none", func(q *corev1.ResourceQuota) error {
				return rig.Expect(len(q.Status.Used) > 0, "the quota is not in force")
			})
			rig.Await[corev1.ServiceAccount](spoke, "default")

			s.Apply(flow.App("shop", flow.On(canary), flow.Components(flow.Component("web", "type: "+kind, flow.Pods("a:1")))))
			s.AwaitNotReady("app/shop", canary, "web", "exceeded quota")
		})
	}
}

func TestAComponentsReadinessIsItsOwnAndEachChangeIsOneEvent(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	spoke := s.On(canary)
	shop := func(version string) string {
		return flow.App("shop", flow.On(canary), flow.Components(flow.Component("web", flow.ManualPods("web:"+version)), flow.Component("cache", flow.Pods("cache:1"))))
	}
	s.Apply(shop("1"))
	s.AwaitNotReady("app/shop", "web", "0 of 1")
	spoke.Play(spoke.AwaitPendingPod(rig.Of("web")), rig.Running())
	before := s.AwaitReady("app/shop")

	s.Apply(shop("2"))
	s.AwaitNotReady("app/shop", "web", "0 of 1")
	web := componentStatus(rig.Get[v1alpha1.App](s, "shop"), "web")
	rig.Must(t, rig.Expect(web.Ready == metav1.ConditionFalse && web.ReadyReplicas == 0, "an old pod counts as ready: %+v", web))
	spoke.Play(spoke.AwaitPendingPod(rig.Of("web")), rig.Running())
	after := s.AwaitReady("app/shop")

	for i, condition := range after.Conditions {
		if condition.Type == v1alpha1.ConditionAvailable || condition.Type == v1alpha1.ConditionStalled {
			rig.Must(t, rig.Expect(condition.LastTransitionTime.Equal(&before.Conditions[i].LastTransitionTime), "%s has flapped", condition.Type))
		}
	}
	rig.Eventually(t, func() error {
		ready, notReady := s.Events("ComponentReady"), s.Events("ComponentNotReady")
		// The cache has no event if it was ready by its first status.
		ready = slices.DeleteFunc(ready, func(message string) bool { return strings.Contains(message, "cache") })
		return rig.Expect(len(ready) == 2 && len(notReady) == 1 && rig.Mentions(notReady[0], "web") == nil, "got the events %q and %q", ready, notReady)
	})
}

func TestAnAppScaledToZeroStaysAndIsNotAvailable(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	s.Apply(web("shop", canary, "a:1"))
	revision := s.AwaitReady("app/shop").Revision

	s.Nave("scale", "app/shop", "--component", "web", "--replicas", "0")
	status := s.AwaitReady("app/shop")
	s.AwaitCondition("app/shop", v1alpha1.ConditionAvailable, metav1.ConditionFalse)
	rig.Must(t, rig.Replicas(0)(rig.Get[appsv1.Deployment](s.On(canary), "shop-web")),
		rig.Expect(status.Revision == revision, "scaling made the revision %s of %s", status.Revision, revision))
}
