package dispatch

import (
	"errors"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/decide"
	"nave.dev/nave/pkg/decide/placement"
)

var shop = v1alpha1.ResourceID{Kind: "App", Namespace: "team", Name: "shop"}

func TestADecisionThatLacksAnInputKeepsTheRoomThatWasPromised(t *testing.T) {
	f := newFleet(nil)
	promise := decide.Actions{Reserves: map[string][]placement.Reservation{"eu": {{Replicas: 3}}}, WaitsForRoom: true}
	f.decide(shop, &decide.Situation{}, true, func() decide.Actions { return promise })

	situation := &decide.Situation{}
	_, freed := f.decide(shop, situation, true, func() decide.Actions {
		if own := situation.Reserved.On("eu"); situation.Reserved == nil || len(own) > 0 {
			t.Errorf("the decision sees the reservations %v", situation.Reserved)
		}
		return decide.Actions{Missing: decide.Missing{Steps: true}}
	})
	if freed || f.reservedReplicas(shop) != 3 || len(f.waitingForRoom()) != 1 {
		t.Errorf("freed is %t, %d replicas are reserved, and %v wait", freed, f.reservedReplicas(shop), f.waitingForRoom())
	}
}

func TestADecisionDoesNotSeeADrainThatBeganAfterItsTask(t *testing.T) {
	f, before := newFleet(nil), &v1alpha1.SpokeCluster{}
	f.update(nil, before)
	situation, after := &decide.Situation{Clusters: f.snapshot()}, before.DeepCopy()
	after.Spec.Taints = []v1alpha1.Taint{{Key: v1alpha1.TaintDrain, Value: v1alpha1.DrainAll, Effect: corev1.TaintEffectNoExecute}}
	f.update(before, after)
	f.decide(shop, situation, true, func() decide.Actions { return decide.Actions{} })
	if !f.snapshot()[0].DrainsAll() || situation.Clusters[0].DrainsAll() {
		t.Error("the decision would remove add-ons, without knowing whether other work is still there")
	}
}

func TestAKindOfALaterVersionIsNeverRead(t *testing.T) {
	_, err := (&Dispatcher{}).Reconcile(t.Context(), v1alpha1.ResourceID{Kind: "Future", Name: "a"})
	if !errors.Is(err, reconcile.TerminalError(nil)) {
		t.Errorf("got %v", err)
	}
}
