package courier

import (
	"testing"

	"k8s.io/apimachinery/pkg/types"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
)

func TestASpokeTakesOnlyOrdersThatKnowOfTheOneItHolds(t *testing.T) {
	run := func(revision string) v1alpha1.Order {
		return v1alpha1.Order{State: v1alpha1.StateRun, Revision: revision}
	}
	remove := v1alpha1.Order{State: v1alpha1.StateRemove}
	type status = v1alpha1.AssignmentStatus
	for reason, c := range map[string]struct {
		held, order v1alpha1.Order
		uid         types.UID
		sequence    int64
		follows     v1alpha1.Order
		status      status
		refused     bool
	}{
		"the same order":                     {held: run("b"), order: run("b"), uid: "same", sequence: 5, follows: run("a")},
		"the next order":                     {held: run("b"), order: run("c"), uid: "same", sequence: 6, follows: run("b")},
		"a lower sequence":                   {held: run("b"), order: run("b"), uid: "same", sequence: 4, follows: run("a"), refused: true},
		"other content at the same sequence": {held: run("b"), order: run("x"), uid: "same", sequence: 5, follows: run("b"), refused: true},
		"a restored hub that has overtaken":  {held: run("b"), order: run("x"), uid: "same", sequence: 9, follows: run("a"), refused: true},
		"a restored hub's removal":           {held: run("b"), order: remove, uid: "same", sequence: 9, follows: run("a"), refused: true},
		"a restored hub with this content":   {held: run("b"), order: run("b"), uid: "same", sequence: 9, follows: run("a")},
		"a new Assignment after a removal":   {held: remove, order: run("a"), uid: "other", sequence: 1},
		"the removal of an earlier namesake": {
			held: run("b"), order: remove, uid: "other", sequence: 9, follows: run("b"), status: status{Sequence: 8, Phase: v1alpha1.PhaseReady}, refused: true,
		},
		"that removal once it has been refused": {
			held: run("b"), order: remove, uid: "other", sequence: 9, follows: run("b"), status: status{Sequence: 9, Phase: v1alpha1.PhaseRewound}, refused: true,
		},
		"that removal once somebody insists": {
			held: run("b"), order: remove, uid: "other", sequence: 10, follows: run("b"), status: status{Sequence: 9, Phase: v1alpha1.PhaseRewound},
		},
	} {
		held := &v1alpha1.Assignment{Spec: v1alpha1.AssignmentSpec{Sequence: 5, Order: c.held, Record: "same"}}
		received := &incoming{digest: assignment.Digest(c.order)}
		received.UID, received.Status = c.uid, c.status
		received.Spec = v1alpha1.AssignmentSpec{Sequence: c.sequence, Order: c.order, Follows: []string{assignment.Digest(c.follows)}}
		if got := rewinds(received, held); got != c.refused {
			t.Errorf("%s: want refused to be %t", reason, c.refused)
		}
	}
}
