package decide

import (
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/decide/placement"
)

// ReasonHealthUnknown means that a move waits for a replacement whose health nave cannot read.
const ReasonHealthUnknown = "HealthUnknown"

// PlacementRequest returns what Decide would ask of placement, and needs no rendering for that. It reports false for a resource
// that Decide would leave as it is, for want of valid content.
func PlacementRequest(world World) (request placement.Request, placed bool) {
	var restraint restraint
	if stalled := meta.FindStatusCondition(world.Resource.Status().Conditions, v1alpha1.ConditionStalled); stalled != nil && stalled.Reason == string(v1alpha1.HoldQuotaExceeded) {
		// Finding out which restraint the hub has settled on would take renderings.
		restraint = keepSize | keepClusters
	}
	d := newDecision(world, restraint)
	if d.target == nil || d.Unreadable {
		return request, false
	}
	for name, stored := range d.Assignments {
		d.data[name] = stored.Record.Data
	}
	return d.request(), true
}

func (d *decision) request() placement.Request {
	request := placement.Request{
		Key:             d.Resource.ID().String(),
		Revision:        d.target.Name,
		NamespaceLabels: d.NamespaceLabels,
		ClusterScoped:   d.Resource.ID().Namespace == "",
		Placement:       d.policy.Placement,
		Demand:          d.totalDemand(),
		HoldsData:       d.holdsData(),
		OnlyCopy:        d.onlyCopy(),
		Unable:          d.unableToStart(),
		Current:         map[string]placement.Current{},
		Busy:            func(cluster string) bool { return d.Busy[cluster] },
		Now:             d.Now,
	}
	for name, stored := range d.Assignments {
		current := stored.current(d.data[name])
		current.Callers = d.callersOf(name)
		request.Current[name] = current
	}
	d.restrain(&request)
	return request
}

// place gives a slot to each cluster that is to run a share.
func (d *decision) place() {
	request := d.request()
	placed := d.outcome.place(&d.Situation, d.Clusters, request)
	d.demand, d.addOn = request.Demand, request.AddOn()
	d.outcome.Placement, d.status.Placement = placed, placed.Summary
	for _, name := range slices.Sorted(maps.Keys(placed.Shares)) {
		if share := placed.Shares[name]; share.Active {
			d.slots = append(d.slots, &slot{cluster: d.cluster(name), share: share, stored: d.Assignments[name]})
		}
	}
	d.status.Admitted = d.admit(request)
}

// totalDemand is the target's demand, plus the units that only other revisions in use have. A component that the spec has
// dropped so keeps its replicas on the clusters that the rollout has not reached yet.
func (d *decision) totalDemand() assignment.Demand {
	demand := d.target.Demand
	demand.Units = slices.Clone(demand.Units)
	for _, name := range slices.Sorted(maps.Keys(d.liveRevisions())) {
		other := d.History.Get(name)
		if other == nil {
			continue
		}
		for _, unit := range other.Demand.Units {
			if i := slices.IndexFunc(demand.Units, func(u assignment.Unit) bool { return u.Name == unit.Name }); i >= 0 {
				demand.Units[i] = d.covering(demand.Units[i], unit)
			} else {
				// The target may have turned a dependency around, and keeping both directions would make a cycle.
				unit.DependsOn = slices.DeleteFunc(slices.Clone(unit.DependsOn), func(name string) bool { return d.target.Demand.Unit(name).Name == "" })
				demand.Units = append(demand.Units, unit)
			}
		}
	}
	return demand
}

// covering returns a unit of the target with numbers that also suit another revision in use. They differ only if one of the two
// has an autoscaler and the other has none. The one's lower bound would otherwise become the other's fixed count, or the other
// way round, on clusters that the rollout has not reached.
func (d *decision) covering(unit, other assignment.Unit) assignment.Unit {
	if (unit.MaxReplicas > 0) == (other.MaxReplicas > 0) || unit.Replicas == 0 || (other.Divided != nil && unit.Divided == nil) {
		return unit
	}
	unit.Replicas = max(unit.Replicas, other.Replicas)
	if d.policy.Placement.ReplicaMode != v1alpha1.ReplicaModeDivideByCapacity || !unit.Divisible {
		unit.MaxReplicas = max(unit.MaxReplicas, other.MaxReplicas, unit.Replicas)
	}
	return unit
}

// checkPlacement says why the placement is not met, or why an old copy stays although its replacement reports that it is ready.
func (d *decision) checkPlacement() {
	d.complain((*kinds.Problem)(d.outcome.Placement.Problem))
	old := slices.IndexFunc(d.slots, func(s *slot) bool { return s.share.Shrinking() })
	doubtful := slices.IndexFunc(d.slots, func(s *slot) bool {
		return !s.share.Leaving && s.phase() == v1alpha1.PhaseReady && s.stored.Status.Unverified != ""
	})
	if old < 0 || doubtful < 0 {
		return
	}
	d.complain(&kinds.Problem{Reason: ReasonHealthUnknown, Message: fmt.Sprintf(
		"the old copy stays on %s, since %s may hold data and nave cannot read its health on %s; add a rule for its kind to spec.health, "+
			`or annotate it with %s: "true" if it holds no data, or with %s: "true" if it works without a status`,
		d.slots[old].cluster.Name, d.slots[doubtful].stored.Status.Unverified, d.slots[doubtful].cluster.Name,
		v1alpha1.AnnotationStateless, v1alpha1.AnnotationNoStatus)})
}
