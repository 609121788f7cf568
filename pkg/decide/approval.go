package decide

import (
	"cmp"
	"slices"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/decide/placement"
	"nave.dev/nave/pkg/decide/rollout"
	"nave.dev/nave/pkg/names"
)

const maxApprovals = 50

// approvalsOf returns the Approvals that count for an object in a round, the oldest first.
func (s *Situation) approvalsOf(object kinds.Object, round int64) []v1alpha1.Approval {
	counting := slices.DeleteFunc(slices.Clone(s.Approvals), func(a v1alpha1.Approval) bool { return a.Spec.UID != object.GetUID() || a.Spec.Round != round })
	slices.SortFunc(counting, func(a, b v1alpha1.Approval) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	return counting
}

func approves(approvals []v1alpha1.Approval, cluster, revision string) bool {
	return slices.ContainsFunc(approvals, func(a v1alpha1.Approval) bool {
		return a.Spec.Revision == revision && slices.Contains(a.Spec.Clusters, cluster)
	})
}

// needsApproval completes "the cluster ...". The command names the revision, so that it approves nothing else if it is run later.
func needsApproval(id v1alpha1.ResourceID, revision string) string {
	command := "nave rollout approve " + names.Arguments(id)
	if revision != "" {
		command += " --revision " + revision
	}
	return "needs a holder of nave-approver to run `" + command + "`"
}

// round returns the round that Approvals have to name. With ends, the stored one is over. It rises only if an Approval has been
// given or asked for, so that other resources pay no write for it.
func (d *decision) round(ends bool) int64 {
	asked := slices.ContainsFunc(d.before.Holds, func(h v1alpha1.Hold) bool { return h.Reason == v1alpha1.HoldAwaitingApproval })
	ends = ends || d.before.Revision != d.target.Name
	if ends && (asked || len(d.approvalsOf(d.Resource.Object(), d.before.ApprovalRound)) > 0) {
		return d.before.ApprovalRound + 1
	}
	return d.before.ApprovalRound
}

// lacksApproval reports whether a cluster needs an Approval that it does not have. It needs none to go back to a good revision
// that it ran before, and none for a change of its own labels or variables.
func (d *decision) lacksApproval(cluster *placement.Cluster, target rollout.Target) bool {
	stored := d.Assignments[cluster.Name]
	switch {
	case !cluster.RequireApproval || d.target.Demand.WatchesOnly:
		return false
	case stored.Runs() && stored.Spec.Revision == target.Revision:
		return false
	case stored.ran(target.Revision) && (target.Revision == d.before.GoodRevision || (target.Rollback && target.Revision == d.before.PreviousGoodRevision)):
		return false
	}
	return !approves(d.approvalsOf(d.Resource.Object(), d.round(false)), cluster.Name, target.Revision)
}

// earlierRevisions returns Record.Earlier for a slot.
func (d *decision) earlierRevisions(slot *slot) []string {
	if !slot.stored.Runs() {
		return nil
	}
	earlier, left := slot.stored.Record.Earlier, slot.stored.Spec.Revision
	if left == slot.revision {
		return earlier
	}
	earlier = slices.DeleteFunc(slices.Clone(earlier), func(name string) bool {
		return name == slot.revision || (name != d.status.GoodRevision && name != d.status.PreviousGoodRevision)
	})
	if !slot.rollback && !slot.stored.heldBack() {
		earlier = append(earlier, left)
	}
	return earlier
}

// recordApprovals follows a step of the rollout. It ends the round if need be, and lists the approvals that count.
func (d *decision) recordApprovals() {
	object := d.Resource.Object()
	d.status.ApprovalRound = d.round(rollout.Withdrawn(d.status.Rollout) && !rollout.Withdrawn(d.before.Rollout))
	records := rollout.Approvals(d.policy.Rollout, object, d.status.Spent, d.target.Name)
	for _, approval := range d.approvalsOf(object, d.status.ApprovalRound) {
		record := v1alpha1.ApprovalRecord{Revision: approval.Spec.Revision, Clusters: approval.Spec.Clusters, By: approval.Spec.By}
		for _, name := range record.Clusters {
			if cluster := d.cluster(name); cluster == nil || (object.GetNamespace() != "" && !cluster.Admits(d.NamespaceLabels)) {
				record.Unknown = append(record.Unknown, name)
			}
		}
		records = append(records, record)
	}
	d.status.Approvals = records[max(len(records)-maxApprovals, 0):]
	for _, approval := range d.Approvals {
		if approval.Spec.UID == object.GetUID() && approval.Spec.Round != d.status.ApprovalRound {
			d.outcome.Expired = append(d.outcome.Expired, approval)
		}
	}
}
