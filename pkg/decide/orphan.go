package decide

import (
	"nave.dev/nave/api/v1alpha1"
)

// Dismiss returns the spec that ends a share which no resource answers for, by an order to remove or to release. The
// share is an Assignment's if there is one, and else the order that its cluster holds.
func Dismiss(id v1alpha1.ResourceID, stored *Assignment, held v1alpha1.HeldOrder, order v1alpha1.Order) v1alpha1.AssignmentSpec {
	if stored == nil {
		return v1alpha1.AssignmentSpec{Resource: id, Sequence: held.Sequence + 1, Follows: []string{held.Digest}, Order: order}
	}
	if change := write(id, stored.Cluster(), stored, order, Record{}, true); change != nil {
		return *change.Spec
	}
	return stored.Spec
}
