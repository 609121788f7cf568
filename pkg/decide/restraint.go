package decide

import (
	"cmp"
	"slices"

	"k8s.io/utils/ptr"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/decide/placement"
	"nave.dev/nave/pkg/decide/rollout"
)

// A restraint is a set of ways in which a resource does not grow. A decision whose orders would pass a FleetQuota is made
// again under one restraint after another, until they fit. So all else goes on meanwhile: shrinking, a failover, a rollback.
type restraint uint

const (
	// keepSize keeps the replicas and the count to what was last admitted.
	keepSize restraint = 1 << iota
	// keepRevision sends no cluster another revision. A new cluster gets the good one.
	keepRevision
	// keepClusters takes no further cluster, and keepShares gives no cluster more replicas.
	keepClusters
	keepShares
	// keepAll changes nothing.
	keepAll
)

// restraints has the mildest first. Those that let a failover reach a new cluster come before those that do not.
var restraints = []restraint{
	0, keepSize, keepRevision, keepSize | keepRevision,
	keepClusters, keepSize | keepClusters, keepSize | keepRevision | keepClusters, keepSize | keepShares, keepSize | keepRevision | keepShares,
}

const overQuota = "would take the namespace past its FleetQuota"

// Decide handles a resource that is not being deleted.
func Decide(world World) Outcome {
	var exceeded *kinds.Problem
	for _, restraint := range restraints {
		outcome := newDecision(world, restraint).decide(exceeded)
		if len(world.Quota.Limits) == 0 || len(outcome.Changes) == 0 {
			return outcome
		}
		var missing Missing
		before, after := world.chargeAfter(world.Assignments, nil, &missing), world.chargeAfter(world.Assignments, outcome.Changes, &missing)
		problem := world.exceeds(before, after, &missing)
		if missing.Any() {
			return Outcome{Actions: Actions{Missing: missing}}
		}
		if problem == nil {
			return outcome
		}
		exceeded = cmp.Or(exceeded, problem)
	}
	return newDecision(world, keepAll).decide(exceeded)
}

func (d *decision) keeps(what restraint) bool {
	return d.restraint&what != 0
}

// restrain applies the decision's restraint to what it asks of placement.
func (d *decision) restrain(request *placement.Request) {
	if admitted := d.before.Admitted; admitted != nil && d.keeps(keepSize) {
		if admitted.Count != nil && ptr.Deref(request.Placement.Count, *admitted.Count) >= *admitted.Count {
			request.Placement.Count = admitted.Count
		}
		for i := range request.Demand.Units {
			capUnit(&request.Demand.Units[i], admitted.Units)
		}
	}
	if d.keeps(keepClusters) {
		request.Unable = func(*placement.Cluster) string { return overQuota }
	}
	if d.keeps(keepShares) {
		request.NoGrowth = overQuota
	}
}

// capUnit leaves a new unit as it is: that comes with a revision, which must not go out without its replicas.
func capUnit(unit *assignment.Unit, admitted []v1alpha1.AdmittedUnit) {
	i := slices.IndexFunc(admitted, func(a v1alpha1.AdmittedUnit) bool { return a.Name == unit.Name })
	if i < 0 || (admitted[i].MaxReplicas > 0) != (unit.MaxReplicas > 0) {
		return
	}
	unit.MaxReplicas = min(unit.MaxReplicas, admitted[i].MaxReplicas)
	// A quota counts an autoscaler's upper bound only.
	unit.Replicas = min(unit.Replicas, max(admitted[i].Replicas, unit.MaxReplicas))
}

// admit returns status.admitted for the request that the decision has placed. A size counts only as far as it has been placed,
// now or before: a cluster that is silent or cordoned takes no replicas, so the quota has not been asked about them.
func (d *decision) admit(request placement.Request) *v1alpha1.Admitted {
	if len(d.Quota.Limits) == 0 || request.Demand.WatchesOnly || (len(d.slots) == 0 && d.before.Admitted == nil) {
		return nil
	}
	before, admitted := ptr.Deref(d.before.Admitted, v1alpha1.Admitted{}), &v1alpha1.Admitted{}
	if count := request.Placement.Count; count != nil {
		chosen := slices.DeleteFunc(slices.Clone(d.slots), func(s *slot) bool { return s.share.Leaving })
		admitted.Count = new(min(*count, max(ptr.Deref(before.Count, 1), int32(len(chosen)))))
	}
	for _, unit := range request.Demand.Units {
		placed := d.placedOf(unit)
		if i := slices.IndexFunc(before.Units, func(a v1alpha1.AdmittedUnit) bool { return a.Name == unit.Name }); i >= 0 {
			placed = max(placed, before.Units[i].Replicas)
		} else if placed == 0 && unit.Replicas > 0 {
			continue
		}
		admitted.Units = append(admitted.Units, v1alpha1.AdmittedUnit{Name: unit.Name, Replicas: min(unit.Replicas, placed), MaxReplicas: unit.MaxReplicas})
	}
	return admitted
}

// placedOf counts a unit's replicas as its spec does: for the fleet if they are divided, and otherwise for one cluster.
func (d *decision) placedOf(unit assignment.Unit) (replicas int32) {
	for _, slot := range d.slots {
		if target := slot.share.Unit(unit.Name, 0).Target; unit.Divisible && d.policy.Placement.ReplicaMode.Divides() {
			replicas += target
		} else {
			replicas = max(replicas, target)
		}
	}
	return replicas
}

// keepsRevision reports whether the restraint keeps a target from a cluster. It leaves a new cluster alone that could be given no
// other revision. That cluster is then left out by a stricter restraint, and so reserves no room while it waits.
func (d *decision) keepsRevision(stored *Assignment, target rollout.Target) bool {
	good := d.before.GoodRevision
	return d.keeps(keepRevision) && (stored.Runs() || (good != "" && target.Revision != good))
}
