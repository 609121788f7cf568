package work_test

import (
	"fmt"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
)

func TestEachWriteThatAPolicyDeniesStallsItsResourceWithThePolicysWords(t *testing.T) {
	t.Parallel()
	for _, denied := range []struct{ cluster, resource, reason string }{
		{"hub", "assignments.nave.dev", "DeliveryFailed"},
		{"hub", "controllerrevisions.apps", "DeliveryFailed"},
		{eu, "assignments.nave.dev", "StoreRefused"},
	} {
		t.Run(denied.cluster+" "+denied.resource, func(t *testing.T) {
			t.Parallel()
			s := fleet.Scene(t)
			lift := s.On(denied.cluster).Deny(denied.resource, "not on a Friday")
			s.Apply(flow.App("shop", flow.On(eu), flow.Components(flow.Component("web", flow.Pods("web:1")))))
			status := s.AwaitStalled("app/shop", denied.reason, "not on a Friday")
			_, err := s.TryNave("", "rollout", "status", "app/shop")
			rig.Must(t, rig.Fails(err, "stalled", "not on a Friday"), rig.Expect(rig.Mentions(fmt.Sprint(status.Clusters), "sent to") != nil, "got %+v", status.Clusters))
			lift()
			s.AwaitReady("app/shop")
		})
	}
}

func TestARunOrASessionWhoseOrderIsDeniedSaysSoAndStillEnds(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	s.Apply(flow.Pool(flow.On(eu), 1, 1, flow.Pods("shell:1")))
	s.AwaitReady("workerpool/shells")
	s.Deny("assignments.nave.dev", "not on a Friday")
	s.Apply(flow.Documents(flow.Workflow(flow.On(eu), []string{instant("only")}), flow.Run("patient"), flow.Run("hasty", "timeout: 2s"), flow.Session("debug")))
	run := s.AwaitRun("patient", v1alpha1.RunRunning, "DeliveryFailed", "not on a Friday")
	rig.Must(t, rig.Expect(meta.IsStatusConditionTrue(run.Status.Conditions, v1alpha1.ConditionStalled), "the run is not Stalled"))
	s.AwaitRun("hasty", v1alpha1.RunFailed, "not on a Friday")
	s.AwaitSession("debug", v1alpha1.SessionPending, "DeliveryFailed", "not on a Friday")
}

func TestATenantWhoseWritesHangHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	slow, other := fleet.Scene(t), fleet.Scene(t)
	for _, s := range []rig.Scene{slow, other} {
		s.Apply(flow.Documents(flow.Pool(flow.On(eu), 1, 1, flow.Pods("shell:1")), flow.Workflow(flow.On(eu), []string{instant("only")}, "maxConcurrentRuns: 1")))
		s.AwaitReady("workerpool/shells")
	}
	waiting, failed, lift := slow.Stall("assignments.nave.dev")
	awaitWaiting := func(least int32) {
		t.Helper()
		rig.Eventually(t, func() error { return rig.Expect(waiting.Load() >= least, "%d writes wait", waiting.Load()) })
	}
	slow.Apply(flow.Documents(flow.Run("first"), flow.Run("second"), flow.Session("first"), flow.Session("second")))
	awaitWaiting(2)
	// These are more than the hub has workers.
	for i := range 40 {
		slow.Apply(flow.Resource("Bundle", fmt.Sprint("page-", i), "placement: "+flow.On(eu), flow.List("manifests", flow.Object("v1", "ConfigMap", fmt.Sprint("page-", i)))))
	}
	awaitWaiting(4)

	other.Apply(flow.Documents(flow.Run("quick"), flow.Session("quick")))
	rig.Await[v1alpha1.Assignment](other.Mailbox(eu), other.AssignmentName("WorkflowRun", "quick"))
	rig.Await[v1alpha1.Assignment](other.Mailbox(eu), other.AssignmentName("Session", "quick"))
	rig.Must(t, rig.Expect(failed.Load() == 0, "the other tenant got its turn only once %d of the slow writes had been given up", failed.Load()))

	lift()
	slow.AwaitRun("second", v1alpha1.RunSucceeded)
	slow.AwaitReady("bundle/page-39")
}
