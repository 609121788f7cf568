package decide

import (
	"slices"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/placement"
	"nave.dev/nave/pkg/decide/revision"
	"nave.dev/nave/pkg/quota"
)

// A resource sometimes asks for less than it is about to need again. An Assignment's record then keeps the difference, so that no
// other resource of the namespace takes that room in its FleetQuota meanwhile.

// chargeAs returns what a cluster would be charged for a revision with some numbers. That is nothing if it would not get it.
func (d *decision) chargeAs(of *revision.Revision, cluster *placement.Cluster, numbers []v1alpha1.UnitShare, share assignment.Share) quota.Amounts {
	if of == nil {
		return nil
	}
	variant, known := d.variantFor(of, cluster)
	if !known {
		return nil
	}
	encoded := d.rendered(of, cluster, variant, true).Payload
	if encoded == nil {
		return nil
	}
	order := v1alpha1.Order{State: v1alpha1.StateRun, Payload: &encoded.Payload, Share: numbers, Divided: of.Demand.Divided()}
	return d.chargeOfOrder(cluster.Name, order, share, encoded.Parts)
}

func (d *decision) chargeOfOrder(cluster string, order v1alpha1.Order, share assignment.Share, parts []assignment.Part) quota.Amounts {
	ordered := &Assignment{Assignment: &v1alpha1.Assignment{Spec: v1alpha1.AssignmentSpec{Resource: d.Resource.ID(), Order: order}}}
	ordered.Record.Share = share
	return d.chargeOf(cluster, ordered, parts, &d.outcome.Missing).Stays
}

// keptForRollback returns what the good revision needs beyond a slot's new order, for as long as a rollback may return to it.
func (d *decision) keptForRollback(slot *slot, order v1alpha1.Order, parts []assignment.Part) quota.Amounts {
	spec, good := d.policy.Rollout, d.status.GoodRevision
	switch {
	case len(d.Quota.Limits) == 0 || spec == nil || spec.OnFailure == v1alpha1.OnFailurePause:
		return nil
	case good == "" || order.Revision == good || order.Rollback || slot.share.Leaving:
		return nil
	case slot.stored.Runs() && order.Revision == slot.stored.Spec.Revision && slices.Equal(order.Share, slot.stored.Spec.Share) && !slot.stored.Record.Share.Shrinking():
		return slot.stored.Record.Kept
	}
	// A rollback does not undo scaling.
	needed := d.chargeAs(d.revisionNamed(good), slot.cluster, numbersOf(slot.share), slot.share)
	return needed.Beyond(d.chargeOfOrder(slot.cluster.Name, order, slot.share, parts))
}

func numbersOf(share assignment.Share) (numbers []v1alpha1.UnitShare) {
	for _, unit := range share.Units {
		numbers = append(numbers, v1alpha1.UnitShare{Name: unit.Name, Replicas: unit.Replicas, MaxReplicas: unit.MaxReplicas})
	}
	return numbers
}

// keptForSuccessor returns what a singleton's next cluster will need. A singleton stops before it starts elsewhere, so the quota
// has to allow the start before the stop is ordered.
func (d *decision) keptForSuccessor(name string, share assignment.Share) quota.Amounts {
	stored, successor := d.Assignments[name], d.cluster(share.Successor)
	switch {
	case len(d.Quota.Limits) == 0 || successor == nil:
		return nil
	case !stored.Runs() && stored.Record.Share.Successor == share.Successor:
		return stored.Record.Kept
	}
	var numbers []v1alpha1.UnitShare
	for _, unit := range d.demand.Units {
		numbers = append(numbers, v1alpha1.UnitShare{Name: unit.Name, Replicas: unit.Replicas, MaxReplicas: unit.MaxReplicas})
	}
	// Which of the two the successor gets depends on its stage.
	good := d.revisionNamed(d.status.GoodRevision)
	needed := d.chargeAs(good, successor, numbers, assignment.Share{})
	if good == nil || !d.keeps(keepRevision) {
		needed = needed.Max(d.chargeAs(d.target, successor, numbers, assignment.Share{}))
	}
	return needed
}

// unreplaced returns a shrinking slot and what it has to keep, if a chosen cluster has no order yet, as while it awaits an approval.
// The old replicas count as leaving by then, and nothing would count for their replacement.
func (d *decision) unreplaced(changes []Change) (*slot, quota.Amounts) {
	old := slices.IndexFunc(d.slots, func(s *slot) bool { return s.order != nil && s.share.Shrinking() })
	if len(d.Quota.Limits) == 0 || old < 0 || !slices.ContainsFunc(d.slots, func(s *slot) bool { return s.order == nil }) {
		return nil, nil
	}
	before, after := d.chargeAfter(d.Assignments, nil, &d.outcome.Missing), d.chargeAfter(d.Assignments, changes, &d.outcome.Missing)
	freed := before.Total().Beyond(after.Stays)
	// What is freed beyond the leaving replicas is a real scale-down.
	return d.slots[old], freed.Beyond(freed.Beyond(after.Leaves))
}
