package apps_test

import (
	"fmt"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/hack/testbed"
	"nave.dev/nave/pkg/names"
)

func TestAnOrphanKeepsRunningAndItsNamesakeInheritsIt(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	s.Apply(web("shop", canary, "a:1", "deletionPolicy: Orphan"))
	s.AwaitReady("app/shop")
	running := rig.Get[appsv1.Deployment](s.On(canary), "shop-web")

	s.Kubectl("delete", "app", "shop")
	s.On(canary).Untouched(running)
	s.Apply(web("shop", canary, "a:1"))
	s.AwaitReady("app/shop")
	s.On(canary).Untouched(running)
	s.Kubectl("delete", "app", "shop")
	rig.Must(t, s.On(canary).Absent("shop-web", &appsv1.Deployment{}))
}

func TestProtectionHoldsADeletedAppsWork(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	s.Apply(web("shop", canary, "a:1"))
	s.Kubectl("annotate", "app", "shop", v1alpha1.AnnotationProtect+"=true")
	s.AwaitReady("app/shop")
	running := rig.Get[appsv1.Deployment](s.On(canary), "shop-web")

	s.Kubectl("delete", "app", "shop", "--wait=false")
	s.AwaitStalled("app/shop", "Protected")
	s.On(canary).Untouched(running)
	s.Kubectl("annotate", "app", "shop", v1alpha1.AnnotationProtect+"-")
	s.AwaitGone("shop", &v1alpha1.App{})
	rig.Must(t, s.On(canary).Absent("shop-web", &appsv1.Deployment{}))
}

func TestAVanishedAssignmentIsNoOrderAndTheHubCatchesUpByItself(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	for _, version := range []string{"a:1", "a:2", "a:3"} {
		s.Apply(web("shop", canary, version))
		s.AwaitReady("app/shop")
	}
	running, name := rig.Get[appsv1.Deployment](s.On(canary), "shop-web"), s.AssignmentName("App", "shop")

	for _, side := range []rig.Scene{s.Mailbox(canary), s.On(canary).In(names.SystemNamespace)} {
		lost := rig.Get[v1alpha1.Assignment](side, name)
		side.Delete(lost)
		rig.Await(side, name, func(a *v1alpha1.Assignment) error {
			return rig.Expect(a.UID != lost.UID && a.Spec.Sequence > 3 && (a.Status.Phase == v1alpha1.PhaseReady || strings.Contains(a.Spec.Record, `"ledger"`)), "got %+v", a)
		})
		s.AwaitReady("app/shop")
		s.On(canary).Untouched(running)
	}
}

func TestASpokeHealsWithTheHubAwayAndRefusesARewoundOne(t *testing.T) {
	s := fleet.Scene(t)
	spoke := s.On(canary)
	s.Apply("{apiVersion: v1, kind: Secret, metadata: {name: key}, stringData: {key: value}}")
	keyed := func(version string) string {
		return flow.App("shop", flow.On(canary), flow.Components(flow.Component("web", flow.Pods(version, "envFrom: [{secretRef: {name: key}}]"))))
	}
	for _, version := range []string{"a:1", "a:2"} {
		s.Apply(keyed(version))
		s.AwaitReady("app/shop")
	}

	startHub := s.Stop(testbed.Hub)
	s.Mailbox(canary).Delete(rig.Get[v1alpha1.Assignment](s.Mailbox(canary), s.AssignmentName("App", "shop")))
	startAgent := s.Stop(canary)
	deployment := rig.Get[appsv1.Deployment](spoke, "shop-web")
	secret := rig.Get[corev1.Secret](spoke, deployment.Spec.Template.Spec.Containers[0].EnvFrom[0].SecretRef.Name)
	spoke.Delete(deployment)
	spoke.Delete(secret)
	startAgent()
	rig.Await[corev1.Secret](spoke, secret.Name)
	healed := rig.Await(spoke, "shop-web", rig.Image("a:2"))

	// The hub comes back as from an old backup: with the earlier spec, and no knowledge of the later order.
	s.Apply(keyed("a:1"))
	startHub()
	s.AwaitStalled("app/shop", "Rewound", canary, "nave rollout resume")
	s.Apply(keyed("a:3"))
	s.Apply(keyed("a:4"))
	s.AwaitStalled("app/shop", "Rewound")
	spoke.Untouched(healed)

	s.Nave("rollout", "resume", "app/shop")
	s.AwaitReady("app/shop")
	rig.Await(spoke, "shop-web", rig.Image("a:4"))
}

func TestASilentClusterIsUnknownAndIsNotWaitedForByADeletion(t *testing.T) {
	s := fleet.Scene(t)
	s.Apply(flow.App("shop", flow.On(prodA, prodB), flow.Components(flow.Component("web", flow.Pods("a:1")))))
	s.AwaitReady("app/shop")

	startAgent := s.Stop(prodB)
	status := s.AwaitCondition("app/shop", v1alpha1.ConditionReady, metav1.ConditionUnknown, prodB)
	rig.Must(t, rig.Expect(status.Summary.Unknown == 1 && status.Clusters[0].Ready == metav1.ConditionUnknown, "got %+v", status))
	s.Kubectl("delete", "app", "shop")
	pending := rig.Get[v1alpha1.Assignment](s.Mailbox(prodB), s.AssignmentName("App", "shop"))
	rig.Must(t, s.On(prodA).Absent("shop-web", &appsv1.Deployment{}), s.On(prodB).Fetch("shop-web", &appsv1.Deployment{}),
		rig.Expect(pending.Spec.State == v1alpha1.StateRemove, "want a removal in the mailbox, got %s", pending.Spec.State))

	startAgent()
	s.On(prodB).AwaitGone("shop-web", &appsv1.Deployment{})
	s.Mailbox(prodB).AwaitGone(pending.Name, &v1alpha1.Assignment{})
	s.AwaitCluster(prodB, metav1.ConditionTrue)
}

func TestAnAgentRefusesWhatItDoesNotWhollyUnderstand(t *testing.T) {
	s := fleet.Scene(t)
	s.Apply(web("shop", canary, "a:1"))
	s.AwaitReady("app/shop")
	running, box := rig.Get[appsv1.Deployment](s.On(canary), "shop-web"), s.Mailbox(canary)

	// With the hub stopped, the test plays a later version of it.
	s.Stop(testbed.Hub)
	for i, payload := range []string{
		`{"format":2}`,
		`{"format":1,"inline":"{\"spec\":{\"components\":[],\"novelty\":true}}"}`,
	} {
		sequence := int64(10 + i)
		box.Patch(rig.Get[v1alpha1.Assignment](box, s.AssignmentName("App", "shop")), fmt.Sprintf(`{"spec":{"sequence":%d,"payload":%s}}`, sequence, payload))
		rig.Await(box, s.AssignmentName("App", "shop"), func(a *v1alpha1.Assignment) error {
			return rig.Expect(a.Status.Sequence == sequence && a.Status.Reason == "AgentTooOld", "got %+v", a.Status)
		})
		s.On(canary).Untouched(running)
	}
	s.On(canary).Delete(running)
	rig.Await(s.On(canary), "shop-web", rig.Image("a:1"))
}

func TestWorkOutlivesItsClustersMembershipAndItsOwnCRD(t *testing.T) {
	s := fleet.Scene(t)
	spoke := s.On(prodB)
	s.Apply(web("shop", prodB, "a:1"))
	s.AwaitReady("app/shop")
	running := rig.Get[appsv1.Deployment](spoke, "shop-web")
	released := func() {
		spoke.In(names.SystemNamespace).AwaitGone(s.AssignmentName("App", "shop"), &v1alpha1.Assignment{})
		spoke.Untouched(running)
	}

	s.Kubectl("delete", "crd", "apps.nave.dev")
	released()
	s.Nave("init", "--no-deploy")
	s.Apply(web("shop", prodB, "a:1"))
	s.AwaitReady("app/shop")
	spoke.Untouched(running)

	s.Nave("leave", prodB)
	s.AwaitStalled("app/shop", "NoMatchingCluster")
	spoke.Untouched(running)
	s.Join(prodB, "--label", "tier=prod")
	s.AwaitReady("app/shop")
	spoke.Untouched(running)
}
