package decide

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/text"
)

// giveOrders turns slots into Assignments, and removes the Assignments that have no slot.
func (d *decision) giveOrders() {
	podsOn := d.pods(d.demand)
	changes := func() []Change {
		var actions Actions
		for _, slot := range d.slots {
			actions.add(d.orderSlot(slot, podsOn(slot.cluster.Name)))
		}
		for _, name := range slices.Sorted(maps.Keys(d.Assignments)) {
			actions.add(d.removeUnplaced(name))
		}
		return actions.Changes
	}
	d.outcome.Changes = changes()
	if old, kept := d.unreplaced(d.outcome.Changes); kept != nil {
		old.unreplaced = kept
		d.outcome.Changes = changes()
	}
}

func effect(stored *Assignment, next assignment.Share) Effect {
	exceeds := func(a, b assignment.Share) bool {
		return (a.Active && !b.Active) || (b.Leaving && !a.Leaving && a.Active) || slices.ContainsFunc(a.Units, func(unit assignment.UnitShare) bool {
			other := b.Unit(unit.Name, 0)
			return unit.Target > other.Target || (unit.Floor.Replicas > other.Floor.Replicas && unit.Target == other.Target)
		})
	}
	switch {
	case stored == nil || exceeds(next, stored.Record.Share):
		return Grows
	case exceeds(stored.Record.Share, next):
		return Shrinks
	}
	return Keeps
}

// orderSlot sets the slot's order, and returns the write that it takes, if any.
func (d *decision) orderSlot(slot *slot, pods map[string]assignment.Pod) *Change {
	order := v1alpha1.Order{State: v1alpha1.StateRun}
	record := assignment.Record{Share: slot.share, Pods: pods, Resumed: d.resumeRequest(), Data: d.data[slot.cluster.Name], AddOn: d.addOn}
	record.Variant, record.Chart, record.Earlier = slot.variant, slot.chart, d.earlierRevisions(slot)
	if slot.stored.Runs() {
		order = slot.stored.Spec.Order
	}
	parts := d.renew(slot, &order, &record)
	if order.Payload == nil {
		return nil
	}
	d.setShare(slot, &order, record.Variant)
	order.AtMostOnce, order.Targets = d.policy.Placement.AtMostOnce, d.dnsTargets()
	record.Kept = d.keptForRollback(slot, order, parts).Plus(slot.unreplaced)
	record.Since = d.nextDeadlineStart(slot)
	record.AwaitedNode = record.Since != nil && d.awaitedNode(slot) && slot.stored.Spec.Revision == slot.revision

	resumed := slot.stored != nil && d.mayOverrule(slot.cluster.Name, slot.stored) && d.resuming(slot.stored.Record.Resumed)
	order.KeepData = order.KeepData || (resumed && slot.stored.holdsUnknown())
	if resumed && slot.stored.Phase() == v1alpha1.PhaseFailed {
		order.Attempt = d.resumeRequest()
	}
	slot.order = &order
	change := write(d.Resource.ID(), slot.cluster.Name, slot.stored, order, record, resumed)
	slot.changed = change != nil && (slot.stored == nil || change.Spec.Sequence != slot.stored.Spec.Sequence)
	return withParts(withTrial(change, slot), slot.cluster.Name, slot.stored, parts)
}

// withTrial puts the slot's trial into a change. A trial is no part of the order, so that its start and end leave the report valid.
func withTrial(change *Change, slot *slot) *Change {
	if change == nil && !equality.Semantic.DeepEqual(slot.trial, slot.stored.Spec.Trial) {
		change = &Change{Cluster: slot.cluster.Name, Spec: new(slot.stored.Spec)}
	}
	if change != nil {
		change.Spec.Trial = slot.trial
	}
	return change
}

// withParts adds parts to a change. Parts that were lost are stored again even if the Assignment stays as it is.
func withParts(change *Change, cluster string, stored *Assignment, parts []assignment.Part) *Change {
	if len(parts) == 0 {
		return change
	}
	if change == nil {
		change = &Change{Cluster: cluster, Spec: &stored.Spec}
	}
	change.Parts = parts
	return change
}

// renew puts the slot's new content, if it has any, into the order, and returns the payload's parts.
func (d *decision) renew(slot *slot, order *v1alpha1.Order, record *assignment.Record) []assignment.Part {
	rendered := slot.content
	if rendered == nil || rendered.Payload == nil {
		return nil
	}
	record.Data = record.Data.Or(rendered.Data)
	if order.Revision != slot.revision {
		order.Rollback, order.KeepData = slot.rollback && slot.stored.Runs(), false
	} else if rendered.Digest != slot.stored.payloadDigest() {
		// The cluster's inputs have changed, and nobody has edited the content.
		order.KeepData = order.KeepData || d.data[slot.cluster.Name].BeyondPVCs()
	}
	order.Revision, order.Payload = slot.revision, &rendered.Payload.Payload
	return rendered.Payload.Parts
}

// removeUnplaced returns the next write for an Assignment whose cluster has no share. For any other, it returns nil.
func (d *decision) removeUnplaced(name string) *Change {
	stored, cluster := d.Assignments[name], d.cluster(name)
	share, remembered := d.outcome.Placement.Shares[name]
	busy := slices.ContainsFunc(d.status.OnceJobs, func(run v1alpha1.OnceJob) bool { return d.busyWithOnceJob(name, run) })
	switch {
	case cluster == nil || cluster.Leaving:
		return tidy(cluster, stored, false)
	case share.Active || (busy && cluster.Ready):
		return nil
	case stored.Phase() == v1alpha1.PhaseFinished && !remembered && !stored.Status.Retains:
		return &Change{Cluster: name}
	}
	order := stored.Spec.Order
	if stored.Runs() {
		order = v1alpha1.Order{State: v1alpha1.StateRemove, Divided: d.dividedOnRemoval(cluster, order)}
	}
	if order.State == v1alpha1.StateRemove && stored.Phase() != v1alpha1.PhaseFinished {
		order.AtMostOnce = d.policy.Placement.AtMostOnce
	}
	// The resource lives on, so nobody has asked for its data to be deleted.
	if order.State == v1alpha1.StateRemove && !order.DeleteAll && (d.data[name].BeyondPVCs() || stored.holdsUnknown()) {
		order.KeepData = true
	}
	record := assignment.Record{Share: share, Resumed: d.resumeRequest(), AddOn: d.addOn, Kept: d.keptForSuccessor(name, share)}
	return write(d.Resource.ID(), name, stored, order, record, d.mayOverrule(name, stored) && d.resuming(stored.Record.Resumed))
}

// write returns the change that makes an Assignment hold an order and a record, or nil if it holds them already. A spoke refuses
// an order if it has a later one, as after a restore of the hub. The hub then raises the sequence past the spoke's only if
// the two orders have the same content, or if overrule is set.
func write(id v1alpha1.ResourceID, cluster string, stored *Assignment, order v1alpha1.Order, record assignment.Record, overrule bool) *Change {
	spec := &v1alpha1.AssignmentSpec{Resource: id, Sequence: 1, Order: order, Record: string(text.JSON(record))}
	change := &Change{Cluster: cluster, Spec: spec, Effect: effect(stored, record.Share)}
	if stored == nil {
		return change
	}
	spec.Sequence, spec.Follows = stored.Spec.Sequence, stored.Spec.Follows
	same := equality.Semantic.DeepEqual(order, stored.Spec.Order)
	switch held := stored.Status.Held; {
	case stored.Phase() == v1alpha1.PhaseRewound:
		if overrule || held.Digest == assignment.Digest(order) {
			spec.Sequence, spec.Follows = max(spec.Sequence, held.Sequence)+1, []string{held.Digest}
		}
	case !same:
		spec.Sequence, spec.Follows = spec.Sequence+1, stored.possiblyHeld()
	}
	if same && spec.Sequence == stored.Spec.Sequence && spec.Record == stored.Spec.Record {
		return nil
	}
	return change
}
