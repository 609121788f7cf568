package courier

import (
	"context"
	"slices"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
)

// rewound returns what the spoke keeps to if an order comes from a hub that knows less than the spoke does, or else nil.
func (t *trip) rewound(ctx context.Context, received *letter, held *v1alpha1.Assignment) (*v1alpha1.HeldOrder, error) {
	switch {
	case held != nil && rewinds(received, held):
		kept, err := t.Runner.Describe(ctx, held)
		return &kept, err
	case held == nil && received.Spec.State == v1alpha1.StateRun && answered(received) && t.Runner.Over(received.Spec.Resource):
		// The spoke has had this very Assignment, and dropped it after its removal.
		return &v1alpha1.HeldOrder{Sequence: received.Spec.Sequence, Digest: assignment.Digest(v1alpha1.Order{State: v1alpha1.StateRemove})}, nil
	}
	return nil, nil
}

// answered reports whether the spoke has ever got as far as to judge the Assignment's order.
func answered(received *letter) bool {
	return received.Status.Sequence > 0 && !assignment.Unread(received.Status)
}

// rewinds reports whether an order would take the spoke back to before the one that it holds.
func rewinds(received *letter, held *v1alpha1.Assignment) bool {
	// The copy's record names the hub's Assignment.
	if held.Spec.Record != string(received.UID) {
		if held.Spec.State != v1alpha1.StateRun {
			// After a removal, another Assignment starts its sequence afresh.
			return false
		}
		overruled := received.Status.Phase == v1alpha1.PhaseRewound && received.Status.Sequence < received.Spec.Sequence
		if answered(received) && !overruled {
			// The spoke has had this Assignment before the one that it follows now.
			return true
		}
	}
	switch digest := assignment.Digest(held.Spec.Order); {
	case received.Spec.Sequence < held.Spec.Sequence:
		return true
	case received.digest == digest:
		return false
	case received.Spec.Sequence == held.Spec.Sequence:
		return true
	default:
		// A restored hub's sequence can pass the spoke's before it hears from the spoke.
		return len(received.Spec.Follows) > 0 && !slices.Contains(received.Spec.Follows, digest)
	}
}
