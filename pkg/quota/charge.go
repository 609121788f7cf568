package quota

import (
	"slices"

	"k8s.io/utils/ptr"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
)

// Charge is what one or more of a resource's shares ask for.
type Charge struct {
	// Stays is meant to stay. Leaves runs only until its replacement is ready.
	Stays, Leaves Amounts
}

// Plus returns the sums.
func (c Charge) Plus(other Charge) Charge {
	return Charge{Stays: c.Stays.Plus(other.Stays), Leaves: c.Leaves.Plus(other.Leaves)}
}

// Total counts a copy that is moving once. If the replacement is smaller, the old copy counts, or a move that never ends would
// free the quota of all that it leaves.
func (c Charge) Total() Amounts {
	return c.Stays.Max(c.Leaves)
}

// Share is what a Footprint's open numbers come from.
type Share struct {
	Order  []v1alpha1.UnitShare
	Placed assignment.Share
	// Nodes counts the cluster's nodes. Ended says that a run has no more steps to run.
	Nodes int32
	Ended bool
}

// Charge returns what a share of the payload asks for.
func (f Footprint) Charge(share Share) Charge {
	stays, leaves := f.fixed.Plus(nil), Amounts{}
	if !share.Ended {
		stays.add(f.steps, 1)
	}
	for _, w := range f.workloads {
		var now v1alpha1.UnitShare
		if i := slices.IndexFunc(share.Order, func(unit v1alpha1.UnitShare) bool { return unit.Name == w.unit }); i >= 0 {
			now = share.Order[i]
		}
		placed := share.Placed.Unit(w.unit, 0)
		// A bound that is on its way to another cluster is in no order for a while.
		now.MaxReplicas += placed.BoundFreed
		settled := now
		if placed.Replicas > placed.Target {
			settled.Replicas, settled.MaxReplicas = placed.Target, now.MaxReplicas-placed.BoundHeld
		}
		staying := w.pods(settled, share.Nodes)
		stays.add(w.each, staying)
		leaves.add(w.each, w.pods(now, share.Nodes)-staying)
	}
	if share.Placed.Leaving {
		return Charge{Leaves: leaves.Plus(stays)}
	}
	return Charge{Stays: stays, Leaves: leaves}
}

// pods returns the most pods that the workload may have.
func (w workload) pods(share v1alpha1.UnitShare, nodes int32) int64 {
	replicas := int64(ptr.Deref(w.replicas, share.Replicas))
	switch {
	case w.perNode:
		return int64(nodes)
	case w.parallel != nil && (replicas == 0 || share.Done):
		return 0
	case w.parallel != nil:
		return *w.parallel
	}
	return max(replicas, int64(ptr.Deref(w.maxReplicas, share.MaxReplicas)), w.scaledTo)
}
