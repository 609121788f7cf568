package decide

import (
	"cmp"
	"fmt"
	"slices"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/placement"
	"nave.dev/nave/pkg/decide/revision"
)

// setShare puts into an order the slot's numbers for the units that the order's revision has, and where a bundle takes them.
func (d *decision) setShare(slot *slot, order *v1alpha1.Order, variant assignment.Variant) {
	ordered := d.revisionNamed(order.Revision)
	if ordered == nil {
		return
	}
	order.Share, order.Divided = nil, nil
	for _, unit := range ordered.Demand.Units {
		order.Share = append(order.Share, d.unitShare(slot, unit))
		// A revision from before a bundle was divided is divided like the newest.
		if newest := d.demand.Unit(unit.Name); unit.Divided != nil || (newest.Divided != nil && !newest.OwnPath) {
			order.Divided = append(order.Divided, *cmp.Or(unit.Divided, newest.Divided))
		}
	}
	for _, job := range ordered.Demand.Once {
		order.Share = append(order.Share, d.onceShare(job, slot.cluster.Name))
	}
	order.Share = slices.Concat(order.Share, d.dividedBudgets(slot, ordered), d.cappedBudgets(slot, ordered, variant))
}

// dividedOnRemoval returns the workloads that a cluster which loses its share must not leave running. The cluster may lose it
// through the very edit that has turned division on, before any order has told it of that. A path that only that edit vouches
// for is not applied to a cluster that would not have taken the edit.
func (d *decision) dividedOnRemoval(cluster *placement.Cluster, last v1alpha1.Order) []v1alpha1.DividedWorkload {
	if len(last.Divided) > 0 {
		return last.Divided
	}
	guarded := cluster.RequireApproval || d.holdOn(cluster) != nil
	demand := assignment.Demand{Units: slices.DeleteFunc(slices.Clone(d.demand.Units), func(unit assignment.Unit) bool { return guarded && unit.OwnPath })}
	return demand.Divided()
}

func (d *decision) unitShare(slot *slot, unit assignment.Unit) v1alpha1.UnitShare {
	share := slot.share.Unit(unit.Name, 0)
	switch {
	case share.Name == "":
		// The revision came into use in this very decision, by an undo. The next decision places the unit.
		kept, _ := slot.stored.share(unit.Name)
		share.Replicas, share.MaxReplicas = kept.Replicas, kept.MaxReplicas
	case unit.Divided != nil && d.demand.Unit(unit.Name).Divided == nil:
		// The bundle is no longer divided, but this revision lacks its numbers, and the newest knows of no autoscaler.
		share.Replicas, share.MaxReplicas = unit.Replicas, unit.MaxReplicas
	}
	return v1alpha1.UnitShare{Name: unit.Name, Replicas: max(share.Replicas, share.Floor.Replicas), MaxReplicas: share.MaxReplicas}
}

// dividedBudgets returns the slot's parts of a bundle's budgets. The newest revision's numbers hold for an earlier one too.
func (d *decision) dividedBudgets(slot *slot, ordered *revision.Revision) (shares []v1alpha1.UnitShare) {
	for _, budget := range slices.Concat(d.demand.Budgets, ordered.Demand.Budgets) {
		share := v1alpha1.UnitShare{Name: budget.ShareName(), Replicas: budget.MinAvailable}
		if slices.ContainsFunc(shares, func(s v1alpha1.UnitShare) bool { return s.Name == share.Name }) {
			continue
		}
		if d.dividesAny(budget.Units) {
			share.Replicas = d.partsOf(budget)[slot]
		}
		shares = append(shares, share)
	}
	return shares
}

// partsOf divides a budget among the slots, once in a decision.
func (d *decision) partsOf(budget assignment.Budget) map[*slot]int32 {
	key := fmt.Sprint(budget)
	if d.budgets[key] != nil {
		return d.budgets[key]
	}
	replicas, parts := make([]int32, len(d.slots)), map[*slot]int32{}
	for i, slot := range d.slots {
		replicas[i] = slot.covered(budget)
	}
	for i, part := range placement.DivideBudget(budget.MinAvailable, replicas) {
		parts[d.slots[i]] = part
	}
	d.budgets[key] = parts
	return parts
}

// cappedBudgets lowers the budgets of an App's divided components where they would let no pod be evicted.
func (d *decision) cappedBudgets(slot *slot, ordered *revision.Revision, variant assignment.Variant) (shares []v1alpha1.UnitShare) {
	if !d.policy.Placement.ReplicaMode.Divides() || d.Resource.ID().Kind != assignment.KindApp {
		return nil
	}
	for _, budget := range d.rendered(ordered, slot.cluster, variant, false).Budgets {
		if most := max(slot.covered(budget)-1, 0); most < budget.MinAvailable && d.dividesAny(budget.Units) {
			shares = append(shares, v1alpha1.UnitShare{Name: budget.ShareName(), Replicas: most})
		}
	}
	return shares
}

func (d *decision) dividesAny(units []string) bool {
	return d.policy.Placement.ReplicaMode.Divides() && slices.ContainsFunc(units, func(name string) bool { return d.demand.Unit(name).Divisible })
}

// covered counts the slot's replicas that a budget covers.
func (s *slot) covered(budget assignment.Budget) (replicas int32) {
	for _, name := range budget.Units {
		replicas += s.share.Unit(name, 0).Replicas
	}
	return replicas
}
