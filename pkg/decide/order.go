package decide

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
)

// order turns slots into Assignments, and removes the Assignments that have no slot.
func (p *pass) order(ctx context.Context) error {
	for _, slot := range p.slots {
		change, err := p.orderSlot(ctx, slot)
		if err != nil {
			return err
		}
		if change != nil {
			p.outcome.Changes = append(p.outcome.Changes, *change)
		}
	}
	p.outcome.Changes = append(p.outcome.Changes, p.removals()...)
	return nil
}

func effect(stored *Assignment, next assignment.Share) Effect {
	exceeds := func(a, b assignment.Share) bool {
		return (a.Active && !b.Active) || (b.Leaving && !a.Leaving && a.Active) || slices.ContainsFunc(a.Units, func(unit assignment.UnitShare) bool {
			return unit.Target > unitShare(b, unit.Name).Target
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

func unitShare(share assignment.Share, name string) assignment.UnitShare {
	if i := slices.IndexFunc(share.Units, func(u assignment.UnitShare) bool { return u.Name == name }); i >= 0 {
		return share.Units[i]
	}
	return assignment.UnitShare{}
}

// orderSlot sets the slot's order, and returns the write that it takes, if any.
func (p *pass) orderSlot(ctx context.Context, slot *slot) (*Change, error) {
	order := v1alpha1.Order{State: v1alpha1.StateRun}
	record := Record{Share: slot.share, Pods: p.podsOn(slot.cluster.Name), Resumed: p.resumeRequest(), Data: p.data[slot.cluster.Name], AddOn: p.addOn}
	if slot.stored.Runs() {
		order, record.Variant = slot.stored.Spec.Order, slot.stored.Record.Variant
	}
	parts, err := p.renew(ctx, slot, &order, &record)
	if err != nil && !p.complainOf(slot.cluster, err) {
		return nil, err
	}
	if order.Payload == nil {
		return nil, nil
	}
	order.Share = p.shareOf(slot, order)
	record.Since = p.nextDeadlineStart(slot)
	record.AwaitedNode = record.Since != nil && p.awaitedNode(slot) && slot.stored.Spec.Revision == slot.release

	resumed := slot.stored != nil && p.mayOverrule(slot.cluster.Name, slot.stored) && p.resuming(slot.stored.Record.Resumed)
	order.KeepData = order.KeepData || (resumed && slot.stored.holdsUnknown())
	if resumed && slot.stored.Phase() == v1alpha1.PhaseFailed {
		order.Attempt = p.resumeRequest()
	}
	slot.order = &order
	change := write(p.Resource.ID(), slot.cluster.Name, slot.stored, order, record, resumed)
	slot.changed = change != nil && (slot.stored == nil || change.Spec.Sequence != slot.stored.Spec.Sequence)
	if change == nil && len(parts) > 0 {
		change = &Change{Cluster: slot.cluster.Name, Spec: &slot.stored.Spec}
	}
	if change != nil {
		change.Parts = parts
	}
	return change, nil
}

// renew puts the released revision's payload into the order. It renders only if the order holds something else, which
// is also why an upgrade of the hub changes nothing that runs.
func (p *pass) renew(ctx context.Context, slot *slot, order *v1alpha1.Order, record *Record) ([]assignment.Part, error) {
	released := p.revisionNamed(slot.release)
	if released == nil {
		return nil, nil
	}
	variant, err := released.VariantFor(ctx, slot.cluster)
	if err != nil {
		return nil, err
	}
	partsLost := slot.stored.Phase() != "" && slot.stored.Status.Reason == assignment.ReasonPartUnreadable
	if order.Revision == released.Name && record.Variant == variant && !partsLost {
		return nil, nil
	}
	sealed, err := p.render(ctx, released, variant)
	if err != nil {
		return nil, err
	}
	facts, _ := released.Facts(variant)
	record.Data = record.Data.Or(facts.Data)
	if order.Revision != released.Name {
		order.Rollback, order.KeepData = slot.rollback && slot.stored.Runs(), false
	} else if record.Variant != variant {
		// The cluster's labels have changed, and nobody has edited the content.
		order.KeepData = order.KeepData || p.data[slot.cluster.Name].BeyondClaims()
	}
	order.Revision, order.Payload, record.Variant = released.Name, &sealed.Payload, variant
	return sealed.Parts, nil
}

// shareOf returns the slot's replicas of the units that the order's revision has.
func (p *pass) shareOf(slot *slot, order v1alpha1.Order) []v1alpha1.UnitShare {
	ordered := p.revisionNamed(order.Revision)
	if ordered == nil {
		return order.Share
	}
	var shares []v1alpha1.UnitShare
	for _, unit := range ordered.Demand.Units {
		share := unitShare(slot.share, unit.Name)
		if share.Name == "" {
			// The revision came into use in this very pass, by an undo. The next pass places the unit.
			kept, _ := slot.stored.share(unit.Name)
			share.Replicas, share.MaxReplicas = kept.Replicas, kept.MaxReplicas
		}
		shares = append(shares, v1alpha1.UnitShare{Name: unit.Name, Replicas: share.Replicas, MaxReplicas: share.MaxReplicas})
	}
	for _, job := range ordered.Demand.Once {
		shares = append(shares, p.onceShare(job, slot.cluster.Name))
	}
	return shares
}

// removals deals with the Assignments of clusters that have no share.
func (p *pass) removals() []Change {
	var changes []Change
	for _, name := range slices.Sorted(maps.Keys(p.Assignments)) {
		stored, cluster := p.Assignments[name], clusterNamed(p.Clusters, name)
		share, remembered := p.outcome.Placement.Shares[name]
		busy := slices.ContainsFunc(p.status.OnceJobs, func(run v1alpha1.OnceJob) bool { return p.busyWithOnceJob(name, run) })
		var change *Change
		switch {
		case cluster == nil || cluster.Leaving:
			change = tidy(cluster, stored, false)
		case share.Active || (busy && cluster.Ready):
		case stored.Phase() == v1alpha1.PhaseFinished && !remembered && !stored.Status.Retains:
			change = &Change{Cluster: name}
		default:
			order := stored.Spec.Order
			if stored.Runs() {
				order = v1alpha1.Order{State: v1alpha1.StateRemove}
			}
			// The resource lives on, so nobody has asked for its data to be deleted.
			if order.State == v1alpha1.StateRemove && !order.DeleteAll && (p.data[name].BeyondClaims() || stored.holdsUnknown()) {
				order.KeepData = true
			}
			record := Record{Share: share, Resumed: p.resumeRequest(), AddOn: p.addOn}
			change = write(p.Resource.ID(), name, stored, order, record, p.mayOverrule(name, stored) && p.resuming(stored.Record.Resumed))
		}
		if change != nil {
			changes = append(changes, *change)
		}
	}
	return changes
}

// write returns the change that makes an Assignment hold an order and a record, or nil if it does. When the spoke has
// refused the Assignment for a later one, the hub passes that one only with the same content, or if overrule is set.
func write(id v1alpha1.ResourceID, cluster string, stored *Assignment, order v1alpha1.Order, record Record, overrule bool) *Change {
	// A Record is plain data, which always encodes.
	notes, _ := json.Marshal(record)
	spec := &v1alpha1.AssignmentSpec{Resource: id, Sequence: 1, Order: order, Record: string(notes)}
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
