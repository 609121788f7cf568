package decide

import (
	"cmp"
	"maps"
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
	// keepClusters takes no further cluster. keepShares also gives no cluster more replicas.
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
		problem := world.exceeds(before.Total(), after.Total(), &missing)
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

// restrainedPolicy returns the resource's policy, with the count and the replicaMode that were last admitted if its size is kept.
func restrainedPolicy(resource kinds.Resource, restraint restraint) kinds.Policy {
	policy, admitted := resource.Policy(), resource.Status().Admitted
	if admitted == nil || restraint&keepSize == 0 {
		return policy
	}
	spec := &policy.Placement
	if admitted.Count != nil && ptr.Deref(spec.Count, *admitted.Count) >= *admitted.Count {
		spec.Count = admitted.Count
	}
	if admitted.ReplicaMode.Divides() != spec.ReplicaMode.Divides() {
		spec.ReplicaMode, spec.Weights = admitted.ReplicaMode, nil
	}
	return policy
}

// restrain applies the decision's restraint to what it asks of placement.
func (d *decision) restrain(request *placement.Request) {
	if d.before.Admitted != nil && d.keeps(keepSize) {
		for i, unit := range request.Demand.Units {
			request.Demand.Units[i] = d.restrained(unit)
		}
	}
	if d.keeps(keepClusters|keepShares) && !d.waitsForNewcomers() {
		request.Unable = func(*placement.Cluster) string { return overQuota }
	}
	if d.keeps(keepShares) {
		request.NoGrowth = overQuota
	}
}

// waitsForNewcomers reports whether the clusters that the resource must not take are chosen all the same, and then given nothing.
// A copy that goes to every matching cluster would otherwise leave its old clusters with no replacement to wait for.
func (d *decision) waitsForNewcomers() bool {
	spec := d.policy.Placement
	return spec.Count == nil && !spec.ReplicaMode.Divides() && slices.ContainsFunc(slices.Collect(maps.Values(d.Assignments)), (*Assignment).Runs)
}

// restrained returns a unit with no more than its admitted size. It leaves a new unit as it is: that comes with a revision, which
// must not go out without its replicas. The same goes for a unit that gains an autoscaler, unless the revision is kept too.
func (d *decision) restrained(unit assignment.Unit) assignment.Unit {
	i := slices.IndexFunc(d.before.Admitted.Units, func(a v1alpha1.AdmittedUnit) bool { return a.Name == unit.Name })
	if i < 0 {
		return unit
	}
	admitted := d.before.Admitted.Units[i]
	if good := d.History.Get(d.before.GoodRevision); good != nil && d.keeps(keepRevision) {
		unit.Divided, unit.OwnPath = good.Demand.Unit(unit.Name).Divided, good.Demand.Unit(unit.Name).OwnPath
	}
	unit.Divisible = admitted.Divided
	if (admitted.MaxReplicas > 0) != (unit.MaxReplicas > 0) && !d.keeps(keepRevision) {
		return unit
	}
	unit.MaxReplicas = min(cmp.Or(unit.MaxReplicas, unit.Replicas), admitted.MaxReplicas)
	// A quota counts an autoscaler's upper bound only.
	unit.Replicas = min(unit.Replicas, max(admitted.Replicas, unit.MaxReplicas))
	return unit
}

// admit returns status.admitted for the request that the decision has placed. A size counts only as far as it has been placed,
// now or before: a cluster that is silent or cordoned takes no replicas, so the quota has not been asked about them.
func (d *decision) admit(request placement.Request) *v1alpha1.Admitted {
	if len(d.Quota.Limits) == 0 || request.Demand.WatchesOnly || (len(d.slots) == 0 && d.before.Admitted == nil) {
		return nil
	}
	before, admitted := ptr.Deref(d.before.Admitted, v1alpha1.Admitted{}), &v1alpha1.Admitted{ReplicaMode: request.Placement.ReplicaMode}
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
		admitted.Units = append(admitted.Units, v1alpha1.AdmittedUnit{
			Name: unit.Name, Divided: d.divides(unit), Replicas: min(unit.Replicas, placed), MaxReplicas: unit.MaxReplicas,
		})
	}
	return admitted
}

func (d *decision) divides(unit assignment.Unit) bool {
	return unit.Divisible && d.policy.Placement.ReplicaMode.Divides()
}

// placedOf counts a unit's replicas as its spec does: for the fleet if they are divided, and otherwise for one cluster.
func (d *decision) placedOf(unit assignment.Unit) (replicas int32) {
	for _, slot := range d.slots {
		if target := slot.share.Unit(unit.Name, 0).Target; d.divides(unit) {
			replicas += target
		} else {
			replicas = max(replicas, target)
		}
	}
	return replicas
}

// restrains reports whether the restraint keeps a target from a cluster. keepRevision leaves a new cluster alone that could be
// given no other revision. That cluster is then left out by a stricter restraint.
func (d *decision) restrains(stored *Assignment, target rollout.Target) bool {
	if stored.Runs() {
		return d.keeps(keepRevision)
	}
	good := d.before.GoodRevision
	return d.keeps(keepClusters|keepShares) || (d.keeps(keepRevision) && good != "" && target.Revision != good)
}
