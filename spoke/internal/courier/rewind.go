package courier

import (
	"context"
	"slices"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
)

// rewound returns a description of the spoke's own order if the received one comes from a hub that knows less than the spoke, as
// after a restore. Otherwise it returns nil.
func (m *mailboxSync) rewound(ctx context.Context, received *incoming, stored *v1alpha1.Assignment) (*v1alpha1.HeldOrder, error) {
	switch {
	case stored != nil && rewinds(received, stored):
		kept, err := m.Runner.Describe(ctx, stored)
		return &kept, err
	case stored == nil && received.Spec.State == v1alpha1.StateRun && answered(received) && m.Runner.Over(received.Spec.Resource, received.Spec.Order):
		// The spoke has had this very Assignment, and dropped it after its removal.
		return &v1alpha1.HeldOrder{Sequence: received.Spec.Sequence, Digest: assignment.Digest(v1alpha1.Order{State: v1alpha1.StateRemove})}, nil
	}
	return nil, nil
}

// answered reports whether the spoke has ever read one of the Assignment's orders and reported on it.
func answered(received *incoming) bool {
	return received.Status.Sequence > 0 && !assignment.Unread(received.Status)
}

// rewinds reports whether the received order is older than the stored one.
func rewinds(received *incoming, stored *v1alpha1.Assignment) bool {
	// A damaged record is no sign of a restored hub. The Runner reports it.
	if record, err := assignment.RecordOfCopy(stored); err == nil && record.Of != received.UID {
		if stored.Spec.State != v1alpha1.StateRun {
			// After a removal, another Assignment starts its sequence afresh.
			return false
		}
		overruled := received.Status.Phase == v1alpha1.PhaseRewound && received.Status.Sequence < received.Spec.Sequence
		if answered(received) && !overruled {
			// The spoke had this Assignment before the one that it follows now.
			return true
		}
	}
	switch digest := assignment.Digest(stored.Spec.Order); {
	case received.Spec.Sequence < stored.Spec.Sequence:
		return true
	case received.digest == digest:
		return false
	case received.Spec.Sequence == stored.Spec.Sequence:
		return true
	default:
		// A restored hub's sequence can pass the spoke's before it hears from the spoke.
		return len(received.Spec.Follows) > 0 && !slices.Contains(received.Spec.Follows, digest)
	}
}
