package apps_test

import (
	"fmt"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/hack/testbed"
)

func TestTheSampleGoesOutWithItsWeightsAndItsOverride(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	s.Apply(s.Sample("app-rollout.yaml"))
	rig.Must(t, rig.Mentions(s.Nave("rollout", "status", "app/api"), "canary", "prod"))
	shares := s.Shares("api-server")
	rig.Must(t, rig.Expect(shares[0] == 5 && shares[1]+shares[2] == 5, "got the shares %v", shares))
	for spoke, greeting := range map[string]string{canary: "Hello", prodA: "Hello from the US"} {
		site := rig.Get[appsv1.Deployment](s.On(spoke), "api-server").Spec.Template.Spec.Volumes[0].ConfigMap.Name
		rig.Must(t, rig.Equal(greeting, rig.Get[corev1.ConfigMap](s.On(spoke), site).Data["index.html"]))
	}
}

func TestAStageWaitsForApprovalAndUpdatesOneAtATimeAcrossARestart(t *testing.T) {
	s := fleet.Scene(t)
	s.Apply(shop(flow.Pods("web:1")))
	s.AwaitReady("app/shop")
	s.Apply(shop(flow.ManualPods("web:2"), flow.List("stages", canaryStage, "{name: prod, maxConcurrent: 1, requireApproval: true}")))
	play := func(spoke string) { s.On(spoke).Play(s.On(spoke).AwaitPendingPod(rig.Of("web")), rig.Running()) }

	play(canary)
	awaitStage(s, 1, v1alpha1.StageAwaitingApproval)
	rig.Must(t, rig.Equal([]string{"web:2", "web:1", "web:1"}, images(s)),
		rig.Mentions(s.Nave("rollout", "status", "app/shop", "--watch=false"), "approv"))

	s.Nave("rollout", "approve", "app/shop")
	awaitImages(s, "web:2", "web:2", "web:1")
	s.Stop(testbed.Hub)()
	s.AwaitHeartbeats(canary, 6)
	rig.Must(t, rig.Equal([]string{"web:2", "web:2", "web:1"}, images(s)))
	play(prodA)
	play(prodB)
	status := s.AwaitReady("app/shop")
	rig.Must(t, rig.Equal(status.Revision, status.GoodRevision))
}

func TestAFailureOnTheCanaryIsUndoneAndTriedAgainOnlyWhenAsked(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	rollout := []string{"progressDeadline: 8s", flow.List("stages", canaryStage)}
	s.Apply(shop(flow.Pods("web:1")))
	good := s.AwaitReady("app/shop").Revision
	production := rig.Get[appsv1.Deployment](s.On(prodA), "shop-web")

	s.Apply(shop(flow.ManualPods("web:2"), rollout...))
	s.On(canary).Play(s.On(canary).AwaitPendingPod(rig.Of("web")), rig.Crashing(3))
	_, err := s.TryNave("", "rollout", "status", "app/shop")
	rig.Must(t, rig.Fails(err, "exit status 1"))
	status := s.AwaitStalled("app/shop", "RolledBack", canary, "CrashLoopBackOff", "code 3")
	rig.Must(t, rig.Equal(status.Revision, status.FailedRevision), rig.Equal(good, status.GoodRevision))
	awaitImages(s, "web:1", "web:1", "web:1")
	s.On(prodA).Untouched(production)

	s.Nave("rollout", "resume", "app/shop")
	awaitImages(s, "web:2", "web:1", "web:1")
}

func TestAPauseHoldsContentButNotSharesAndUndoGoesBack(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	s.Apply(shop(flow.Pods("web:1")))
	first := s.AwaitReady("app/shop").Revision
	s.Nave("rollout", "pause", "app/shop")
	s.Apply(shop(flow.Pods("web:2")))
	s.Nave("scale", "app/shop", "--replicas", "2")
	s.AwaitShares("shop-web", 2, 2, 2)
	rig.Must(t, rig.Equal([]string{"web:1", "web:1", "web:1"}, images(s)))

	s.Nave("rollout", "resume", "app/shop")
	second := s.AwaitReady("app/shop").Revision
	rig.Must(t, rig.Equal([]string{"web:2", "web:2", "web:2"}, images(s)), rig.Mentions(s.Nave("rollout", "history", "app/shop"), first, second))

	s.Nave("rollout", "undo", "app/shop")
	s.AwaitStalled("app/shop", "Undone")
	awaitImages(s, "web:1", "web:1", "web:1")
	rig.Must(t, rig.Equal([]int32{2, 2, 2}, s.Shares("shop-web")))
}

func TestAChangedSecretGoesThroughTheStages(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	secret := func(value string) string {
		return "{apiVersion: v1, kind: Secret, metadata: {name: key}, stringData: {key: " + value + "}}"
	}
	template := flow.Pods("web:1", "envFrom: [{secretRef: {name: key}}]")
	s.Apply(flow.Documents(secret("one"), shop(template)))
	s.AwaitReady("app/shop")
	s.Apply(shop(template, flow.List("stages", canaryStage, "{name: prod, requireApproval: true}")))
	s.AwaitReady("app/shop")
	before, production := rig.Get[appsv1.Deployment](s.On(canary), "shop-web"), rig.Get[appsv1.Deployment](s.On(prodA), "shop-web")

	s.Apply(secret("two"))
	awaitStage(s, 1, v1alpha1.StageAwaitingApproval)
	rig.Must(t, rig.Equal(before.Generation+1, rig.Get[appsv1.Deployment](s.On(canary), "shop-web").Generation))
	s.On(prodA).Untouched(production)
}

func TestABundleIsRolledBackAndItsHistoryIsBounded(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	site := func(port int) string {
		return flow.Resource("Bundle", "site", "placement: {}", "rollout: {stages: ["+canaryStage+"]}",
			fmt.Sprintf("manifests: [{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: %d}]}}]", port))
	}
	s.Apply(site(80))
	good := s.AwaitReady("bundle/site").Revision
	for i := range 12 {
		s.Apply(site(70000 + i))
		s.AwaitStalled("bundle/site", "RolledBack", canary, "spec.ports[0].port")
	}
	rig.Eventually(t, func() error {
		return rig.Equal(11, len(strings.Fields(s.Kubectl("get", "controllerrevisions", "-o", "name"))))
	})
	rig.Must(t, rig.Mentions(s.Nave("rollout", "history", "bundle/site"), good),
		rig.Equal(80, rig.Get[corev1.Service](s.On(canary), "web").Spec.Ports[0].Port))
}
