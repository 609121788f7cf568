package replies_test

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/names"
)

func shop(image string) string {
	return flow.App("shop", "{}", flow.Components(flow.Component("web", flow.Pods(image))))
}

func withShop(t *testing.T) rig.Scene {
	t.Helper()
	s := fleet.Scene(t)
	s.Apply(shop("web:1"))
	s.AwaitReady("app/shop")
	return s
}

func TestARevisionWhoseReplyWasLostGoesWithItsResource(t *testing.T) {
	s := withShop(t)
	loseReply(s, hub.Own, "controllerrevisions", func() { s.Apply(shop("web:2")) }, func() { s.Apply(shop("web:3")) })
	s.AwaitReady("app/shop")
	s.Kubectl("delete", "app", "shop")
	rig.Must(t, rig.Equal("", s.Kubectl("get", "controllerrevisions", "-o", "name")))
}

func TestAnOrderWhoseReplyWasLostIsRemovedWithItsResource(t *testing.T) {
	s := fleet.Scene(t)
	s.AwaitCluster(spoke, metav1.ConditionTrue)
	catchUp := lag(s, hub.Own, "assignments")
	loseReply(s, hub.Own, "assignments", func() { s.Apply(shop("web:1")) }, func() {
		rig.Await[appsv1.Deployment](s.On(spoke), "shop-web")
		s.Delete(rig.Get[v1alpha1.App](s, "shop"))
	})
	s.On(spoke).AwaitGone("shop-web", &appsv1.Deployment{})
	catchUp()
	s.AwaitGone("shop", &v1alpha1.App{})
	s.Mailbox(spoke).AwaitGone(s.AssignmentName("App", "shop"), &v1alpha1.Assignment{})
}

func TestTheHubTakesBackAnOrderWhoseReplyWasLost(t *testing.T) {
	s := withShop(t)
	catchUp := lag(s, hub.Own, "assignments")
	loseReply(s, hub.Own, "assignments", func() { s.Apply(shop("web:2")) }, func() {
		rig.Await(s.On(spoke), "shop-web", rig.Image("web:2"))
		s.Apply(shop("web:1"))
	})
	s.AwaitNotReady("app/shop")
	rig.Await(s.On(spoke), "shop-web", rig.Image("web:1"))
	catchUp()
	s.AwaitReady("app/shop")
}

func TestAnAgentTakesBackAChangeWhoseReplyWasLost(t *testing.T) {
	s := withShop(t)
	first := s.AwaitReady("app/shop").Revision
	catchUp := lag(s, agent.Own, "deployments")
	loseReply(s, agent.Own, "deployments", func() { s.Apply(shop("web:2")) }, func() {
		s.Apply(shop("web:1"))
		// The agent stores that order only in its next pass.
		rig.Await(s.Mailbox(spoke), s.AssignmentName("App", "shop"), func(a *v1alpha1.Assignment) error { return rig.Equal(first, a.Spec.Revision) })
		s.AwaitHeartbeats(spoke, 1)
	})
	rig.Await(s.On(spoke), "shop-web", rig.Image("web:1"))
	catchUp()
	s.AwaitReady("app/shop")
}

func TestNoCopyOfASecretOutlivesAResourceThatGoesBeforeTheCachesHaveIt(t *testing.T) {
	s := fleet.Scene(t)
	s.AwaitCluster(spoke, metav1.ConditionTrue)
	// The agent's first use of a kind waits for its watch, so that has to come before.
	app := func(name string) string {
		return flow.App(name, "{}", flow.Components(flow.Component("web", flow.Pods("web:1", "envFrom: [{secretRef: {name: key}}]"))))
	}
	s.Apply(flow.Documents("{apiVersion: v1, kind: Secret, metadata: {name: key}, stringData: {key: value}}", app("first")))
	s.AwaitReady("app/first")
	owner := names.OwnerID(v1alpha1.ResourceID{Kind: assignment.KindApp, Namespace: s.Namespace, Name: "shop"})
	parts := func() []int {
		count := func(on rig.Scene, label string) int {
			var found corev1.SecretList
			rig.Must(t, on.Client().List(t.Context(), &found, client.MatchingLabels{label: owner}))
			return len(found.Items)
		}
		return []int{count(s, assignment.LabelRevisionOf), count(s, assignment.LabelShareOf), count(s.On(spoke), assignment.LabelShareOf)}
	}

	lag(s, hub.Own, "secrets")
	lag(s, agent.Own, "secrets")
	s.Apply(app("shop"))
	s.AwaitReady("app/shop")
	rig.Must(t, rig.Equal([]int{1, 1, 1}, parts()))
	s.Kubectl("delete", "app", "shop")
	s.On(spoke).In(names.SystemNamespace).AwaitGone(s.AssignmentName("App", "shop"), &v1alpha1.Assignment{})
	rig.Must(t, rig.Equal([]int{0, 0, 0}, parts()))
}

func TestAnAgentCarriesOutAnOrderWhoseReplyWasLost(t *testing.T) {
	s := withShop(t)
	catchUp := lag(s, agent.Own, "assignments")
	loseReply(s, agent.Own, "assignments", func() { s.Apply(shop("web:2")) }, func() {})
	rig.Await(s.On(spoke), "shop-web", rig.Image("web:2"))
	s.AwaitReady("app/shop")
	catchUp()
	s.Kubectl("delete", "app", "shop")
	s.On(spoke).AwaitGone("shop-web", &appsv1.Deployment{})
}

func TestAnObjectThatIsMarkedToBeKeptStaysThoughTheCacheLacksTheMark(t *testing.T) {
	s := withShop(t)
	lag(s, agent.Own, "deployments")
	s.On(spoke).Kubectl("annotate", "deployment", "shop-web", "helm.sh/resource-policy=keep")
	s.Kubectl("delete", "app", "shop")
	rig.Must(t, s.On(spoke).Fetch("shop-web", &appsv1.Deployment{}))
}

func TestAWorkloadRollsForAPrunedConfigMapThatTheCacheStillHas(t *testing.T) {
	s := fleet.Scene(t)
	web := flow.Object("apps/v1", "Deployment", "web", "spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, "+
		"spec: {containers: [{name: main, image: a, envFrom: [{configMapRef: {name: extra, optional: true}}]}]}}}")
	apply := func(manifests ...string) {
		s.Apply(flow.Resource("Bundle", "shop", "placement: {}", flow.List("manifests", manifests...)))
		s.AwaitReady("bundle/shop")
	}
	apply(web, flow.Object("v1", "ConfigMap", "extra"))
	lag(s, agent.Own, "configmaps")
	apply(web)
	rolledAt := rig.Get[appsv1.Deployment](s.On(spoke), "web").Spec.Template.Annotations[v1alpha1.AnnotationConfigChanged]
	rig.Must(t, rig.Expect(rolledAt != "", "the bundle is Ready, and its workload has not rolled"))
}
