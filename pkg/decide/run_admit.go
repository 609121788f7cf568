package decide

import (
	"maps"
	"slices"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/decide/placement"
	"nave.dev/nave/pkg/quota"
	"nave.dev/nave/pkg/text"
)

// fitsQuota returns a Problem if the run is on no cluster, and has no room in its namespace's FleetQuotas. A run that fails over
// takes its room along.
func (r *run) fitsQuota() error {
	if len(r.Quota.Limits) == 0 || slices.ContainsFunc(slices.Collect(maps.Values(r.Assignments)), (*Assignment).Runs) {
		return nil
	}
	frozen, err := r.steps()
	if err != nil {
		return err
	}
	problem := r.exceeds(nil, quota.OfRun(frozen.Steps, frozen.Objects).Charge(quota.Share{}).Total(), &r.outcome.Missing)
	switch {
	case r.outcome.Missing.Any():
		return errMissing
	case problem != nil:
		r.outcome.WaitsForQuota = true
		return problem
	}
	return nil
}

// lacksApproval implements placement's Request.Unable. A run's steps are pods of its author's choosing, so a cluster that requires
// an approval of revisions requires one of runs too.
func (r *run) lacksApproval(cluster *placement.Cluster) string {
	if !cluster.RequireApproval || approves(r.approvalsOf(r.object, 0), cluster.Name, "") {
		return ""
	}
	r.unapproved = append(r.unapproved, cluster.Name)
	return needsApproval(r.id, "")
}

// approvalEvents tells that the run has begun to wait for an approval, or who has let it into the cluster that it has just got.
func (r *run) approvalEvents(stored *v1alpha1.WorkflowRun) (events []kinds.Event) {
	if awaited := r.status.AwaitsApprovalFor; len(awaited) > 0 && len(stored.Status.AwaitsApprovalFor) == 0 {
		events = append(events, milestone(v1alpha1.MilestoneAwaitingApproval, false, "The run waits for "+text.List(awaited, 5)+": it "+needsApproval(r.id, "")))
	}
	for _, approval := range r.approvalsOf(r.object, 0) {
		if r.status.Cluster != stored.Status.Cluster && slices.Contains(approval.Spec.Clusters, r.status.Cluster) {
			events = append(events, approved("the run", v1alpha1.ApprovalRecord{Clusters: []string{r.status.Cluster}, By: approval.Spec.By}))
		}
	}
	return events
}
