package decide

import (
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/decide/placement"
	"nave.dev/nave/pkg/decide/rollout"
	"nave.dev/nave/pkg/hold"
)

const maxHolds = 50

// holdOn returns the cluster's freeze or closed window, or nil. A Monitor changes nothing on a cluster, so nothing holds it.
func (d *decision) holdOn(cluster *placement.Cluster) *hold.Hold {
	if d.target.Demand.WatchesOnly {
		return nil
	}
	return cluster.Holds.At(d.Now)
}

// gate returns what keeps a target from a cluster, or nil. A missing approval comes first, since it can be given while the
// cluster is frozen or outside its windows.
func (d *decision) gate(cluster *placement.Cluster, target rollout.Target) *hold.Hold {
	stored := d.Assignments[cluster.Name]
	if orphan, runs := cluster.Orphan(d.Resource.ID().String()); runs && !stored.Runs() && orphan.Revision == target.Revision {
		// A restored hub only takes over what the cluster runs.
		return nil
	}
	if d.lacksApproval(cluster, target) {
		return &hold.Hold{Reason: v1alpha1.HoldAwaitingApproval, Message: needsApproval(d.Resource.ID(), target.Revision)}
	}
	// An undo can name any revision, even one that was never let out.
	proven := stored.ran(target.Revision) || target.Revision == d.before.GoodRevision || target.Revision == d.before.PreviousGoodRevision
	if held := d.holdOn(cluster); held.Stops(target.Rollback && proven) {
		return held
	}
	if d.restrains(stored, target) {
		return &hold.Hold{Reason: v1alpha1.HoldQuotaExceeded, Message: "waits for room in the FleetQuota"}
	}
	return nil
}

// whyNot implements rollout.Input.Gate.
func (d *decision) whyNot(cluster string, target rollout.Target) string {
	if held := d.gate(d.cluster(cluster), target); held != nil {
		return held.Message
	}
	return ""
}

// turnedAway returns the order that a cluster keeps running because its agent has kept the present order out, or nil. The hub then
// orders that revision again, so that scaling goes on. It does so only once it knows of the hold itself, or it would send the new
// revision again at once.
func (d *decision) turnedAway(slot *slot) *v1alpha1.HeldOrder {
	if !slot.stored.heldBack() || !d.holdOn(slot.cluster).Stops(slot.stored.Spec.Rollback) {
		return nil
	}
	return slot.stored.Status.Held
}

// stoppedDeadline returns the freeze that keeps a revision which is not good yet from failing on a cluster, or nil.
func (d *decision) stoppedDeadline(slot *slot) *hold.Hold {
	if d.target == nil || d.policy.Rollout == nil || slot.held != nil || slot.revision != d.target.Name || slot.revision == d.status.GoodRevision {
		return nil
	}
	if held := d.holdOn(slot.cluster); held.Freezes() {
		return held
	}
	return nil
}

// reportHolds returns status.holds: the targets that the rollout could not send, and the clusters that placement had to pass over.
func (d *decision) reportHolds() (holds []v1alpha1.Hold) {
	add := func(cluster, revision string, held *hold.Hold) {
		d.outcome.recheckAt(held.Until)
		i := slices.IndexFunc(holds, func(h v1alpha1.Hold) bool { return h.Revision == revision && h.Message == held.Message })
		if i < 0 {
			i, holds = len(holds), append(holds, v1alpha1.Hold{Revision: revision, Reason: held.Reason, Message: held.Message})
		}
		holds[i].Clusters = append(holds[i].Clusters, cluster)
		if !held.Until.IsZero() {
			holds[i].Until = &metav1.Time{Time: held.Until}
		}
	}
	for _, slot := range d.slots {
		if slot.held != nil {
			add(slot.cluster.Name, slot.wanted, slot.held)
		}
	}
	placed := d.outcome.Placement
	for _, name := range slices.Sorted(maps.Keys(placed.Held)) {
		add(name, d.target.Name, placed.Held[name])
	}
	for _, name := range slices.Sorted(maps.Keys(d.passedOver)) {
		// The draft may have been refused since placement asked.
		if held := d.gate(d.cluster(name), d.passedOver[name]); held != nil && placed.Problem != nil {
			add(name, d.passedOver[name].Revision, held)
		}
	}
	return holds[:min(len(holds), maxHolds)]
}

// EndsByItself reports whether a Problem's reason is one for which nobody has to act, such as a freeze or a window.
func EndsByItself(reason string) bool {
	return reason == string(v1alpha1.HoldFrozen) || reason == string(v1alpha1.HoldOutsideWindow) || reason == reasonAwaitingAddress
}
