package decide

import (
	"maps"
	"slices"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/quota"
)

// Quota is what a decision knows of its namespace's FleetQuotas. With no Limits, nothing is counted.
type Quota struct {
	Limits []v1alpha1.FleetQuota
	// These are loaded once a decision has found them missing. Footprints is by quota.Key. Others is what the namespace's other
	// resources ask for, which must not rise until the decision's changes are made.
	Footprints map[string]quota.Footprint
	Others     *quota.Amounts
}

// Payload is an order whose footprint is needed. Parts is set unless the cluster's mailbox has them.
type Payload struct {
	Resource v1alpha1.ResourceID
	Cluster  string
	Order    v1alpha1.Order
	Parts    []assignment.Part
}

// Charge returns what one resource's Assignments ask for, unless the footprints of some are missing.
func (s *Situation) Charge(assignments map[string]*Assignment) (quota.Amounts, []Payload) {
	var missing Missing
	return s.chargeAfter(assignments, nil, &missing), missing.Footprints
}

// chargeAfter returns what Assignments ask for once some changes are made.
func (s *Situation) chargeAfter(assignments map[string]*Assignment, changes []Change, missing *Missing) quota.Amounts {
	var sum quota.Charge
	unchanged := maps.Clone(assignments)
	for _, change := range changes {
		delete(unchanged, change.Cluster)
		if change.Spec != nil {
			sum = sum.Plus(s.chargeOf(change.Cluster, Parse(&v1alpha1.Assignment{Spec: *change.Spec}), change.Parts, missing))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(unchanged)) {
		sum = sum.Plus(s.chargeOf(name, unchanged[name], nil, missing))
	}
	return sum.Total()
}

// chargeOf returns too little if it finds the footprint missing.
func (s *Situation) chargeOf(name string, a *Assignment, parts []assignment.Part, missing *Missing) quota.Charge {
	kept, cluster := quota.Charge{Stays: a.Record.Kept}, s.cluster(name)
	if cluster == nil {
		return quota.Charge{}
	}
	if !a.Runs() || a.Spec.Payload == nil {
		return kept
	}
	footprint, known := s.Quota.Footprints[quota.Key(a.Spec.Order)]
	if !known {
		missing.Footprints = append(missing.Footprints, Payload{Resource: a.Spec.Resource, Cluster: name, Order: a.Spec.Order, Parts: parts})
	}
	charge := footprint.Charge(quota.Share{Order: a.Spec.Share, Placed: a.Record.Share, Nodes: cluster.Nodes, Ended: a.Idle()})
	if a.Record.Share.Leaving {
		return charge
	}
	return charge.Plus(kept)
}

// exceeds returns a Problem if a resource's charge must not go from before to after. It may find the others' charge missing.
func (s *Situation) exceeds(before, after quota.Amounts, missing *Missing) *kinds.Problem {
	if missing.Any() || !quota.Grows(s.Quota.Limits, before, after) {
		return nil
	}
	if s.Quota.Others == nil {
		missing.Others = true
		return nil
	}
	excess := quota.Excess(s.Quota.Limits, *s.Quota.Others, before, after)
	if excess == "" {
		return nil
	}
	return &kinds.Problem{Reason: string(v1alpha1.HoldQuotaExceeded), Message: excess + "; it waits until the namespace asks for less, or an admin raises the quota"}
}

// keptForRollback returns Record.Kept for a slot's new order. Until a revision is good, a cluster keeps what that revision has
// freed, so that no other resource can take the room that a rollback needs.
func (d *decision) keptForRollback(slot *slot, order v1alpha1.Order, record assignment.Record, parts []assignment.Part) quota.Amounts {
	spec, good := d.policy.Rollout, d.status.GoodRevision
	switch {
	case len(d.Quota.Limits) == 0 || spec == nil || spec.OnFailure == v1alpha1.OnFailurePause:
		return nil
	case good == "" || order.Revision == good || order.Rollback || !slot.stored.Runs():
		return nil
	case order.Revision == slot.stored.Spec.Revision:
		return slot.stored.Record.Kept
	}
	// Both revisions are counted with the new share, since a rollback does not undo scaling.
	next := &Assignment{Assignment: &v1alpha1.Assignment{Spec: v1alpha1.AssignmentSpec{Resource: d.Resource.ID(), Order: order}}, Record: record}
	last := &Assignment{Assignment: &v1alpha1.Assignment{Spec: slot.stored.Spec}, Record: record}
	last.Spec.Share, last.Record.Kept = slices.Concat(order.Share, last.Spec.Share), slot.stored.Record.Kept
	name, missing := slot.cluster.Name, &d.outcome.Missing
	return d.chargeOf(name, last, nil, missing).Stays.Beyond(d.chargeOf(name, next, parts, missing).Stays)
}

// keptForSuccessor returns Record.Kept for a cluster that loses its share. A singleton stops before it starts elsewhere, and no
// other resource must take its room meanwhile.
func (d *decision) keptForSuccessor(name string, share assignment.Share) quota.Amounts {
	if len(d.Quota.Limits) == 0 || share.Successor == "" {
		return nil
	}
	return d.chargeOf(name, d.Assignments[name], nil, &d.outcome.Missing).Total()
}
