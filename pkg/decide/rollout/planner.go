package rollout

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/schedule"
)

// A planner builds one Step. It starts from the step that changes nothing.
type planner struct {
	Step

	in Input

	// status becomes State.Rollout.
	status *v1alpha1.RolloutStatus

	// members are the clusters that are not leaving, sorted by name.
	members []Cluster

	stages []*stage
}

func newPlanner(in Input) *planner {
	p := &planner{in: in, Step: Step{
		State: *in.State.DeepCopy(), Targets: make(map[string]Target, len(in.Clusters)), Held: map[string]Target{}, Trials: map[string]*v1alpha1.Trial{},
	}}
	for _, c := range in.Clusters {
		if c.Revision != "" {
			p.Targets[c.Name] = Target{Revision: c.Revision}
		}
		if !c.Leaving {
			p.members = append(p.members, c)
		}
	}
	slices.SortFunc(p.members, func(a, b Cluster) int { return cmp.Compare(a.Name, b.Name) })
	return p
}

// begin starts from the stored state, and resets it for a new revision or a retry.
func (p *planner) begin() {
	p.status = p.State.Rollout
	if p.status == nil {
		p.status = &v1alpha1.RolloutStatus{}
	}
	retry := p.in.Resume && p.State.FailedRevision == p.in.Revision
	if retry || p.State.FailedRevision != p.in.Revision {
		p.State.FailedRevision = ""
	}
	if p.status.Revision != p.in.Revision || Withdrawn(p.status) && p.State.FailedRevision == "" {
		p.status = &v1alpha1.RolloutStatus{Revision: p.in.Revision, Updating: p.status.Updating}
	}
	if retry && slices.ContainsFunc(p.members, p.unhealthy) {
		p.status.RetriedAt = p.timestamp()
	}
	p.stages = groupByStage(p.in.Spec, p.members, p.status.Stages)
}

// finish does what every kind of step ends with.
func (p *planner) finish() {
	p.completeRecall()
	p.startNewcomers(p.State.GoodRevision)
	if p.Problem != nil && Withdrawn(p.status) && len(p.Held) > 0 {
		p.Problem.Message = "not every cluster has returned, since " + p.holdsAmong(p.in.Clusters) + ": " + p.Problem.Message
	}
	p.State.OutdatedRevisions = p.revisionsInUse(func(revision string) bool {
		return revision != p.in.Revision && p.outdated(revision)
	})
	p.State.Spent = p.spentDirectives()
	p.keepSlots()
	p.status.Stages = p.stageStatuses()
	p.State.Rollout = p.status
	if p.in.Spec == nil && p.status.Phase == v1alpha1.RolloutComplete {
		p.State.Rollout = nil
	}
}

// startNewcomers gives a revision to the clusters that have none yet. This never counts as a rollback, because a rollback
// runs no Jobs and a newcomer needs them.
func (p *planner) startNewcomers(revision string) {
	for _, c := range p.members {
		if _, started := p.Targets[c.Name]; !started && p.kept(revision) && p.fit(c, revision) {
			p.offer(c, Target{Revision: revision})
		}
	}
}

// markGood makes a revision the one that rollbacks return to.
func (p *planner) markGood(revision string) {
	if p.State.GoodRevision == revision {
		return
	}
	p.State.PreviousGoodRevision, p.State.GoodRevision = p.State.GoodRevision, revision
	p.State.OutdatedRevisions = p.revisionsInUse(func(other string) bool { return other != revision })
}

// allHealthyOn reports whether every cluster that answers, and at least one, is healthy on a revision.
func (p *planner) allHealthyOn(revision string) bool {
	return slices.ContainsFunc(p.members, Cluster.answers) && !slices.ContainsFunc(p.members, func(c Cluster) bool {
		return c.answers() && !c.healthyOn(revision)
	})
}

func (p *planner) revisionsInUse(want func(revision string) bool) []string {
	var revisions []string
	for _, c := range p.in.Clusters {
		if c.Revision != "" && want(c.Revision) {
			revisions = append(revisions, c.Revision)
		}
	}
	slices.Sort(revisions)
	return slices.Compact(revisions)
}

func (p *planner) kept(revision string) bool {
	return revision != "" && p.in.Kept(revision)
}

func (p *planner) outdated(revision string) bool {
	return slices.Contains(p.State.OutdatedRevisions, revision)
}

// unhealthy reports whether a cluster is known not to be healthy on the newest revision.
func (p *planner) unhealthy(c Cluster) bool {
	return c.Revision == p.in.Revision && c.answers() && c.Health != Healthy
}

// silentOnNewest reports whether a cluster went silent after it got the newest revision. It cannot have been silent before,
// because no silent cluster is sent a revision.
func (p *planner) silentOnNewest(c Cluster) bool {
	return c.Revision == p.in.Revision && !c.answers() && !c.Refuses
}

// suspect reports whether a cluster gives reason to doubt the newest revision.
func (p *planner) suspect(c Cluster) bool {
	return p.unhealthy(c) || p.silentOnNewest(c)
}

// behind reports whether a cluster has yet to get the newest revision.
func (p *planner) behind(c Cluster) bool {
	return c.Revision != p.in.Revision
}

// timestamp is the present, rounded up to the whole second that the API stores, so that no wait is cut short.
func (p *planner) timestamp() *metav1.Time {
	return &metav1.Time{Time: p.in.Now.Add(time.Second - 1).Truncate(time.Second)}
}

// reached reports whether a time has come. If not, it sets RecheckAt to that time at the latest.
func (p *planner) reached(t time.Time) bool {
	return schedule.Reached(&p.RecheckAt, t, p.in.Now)
}

func (c Cluster) answers() bool {
	return c.Health != Unknown && !c.Unfit
}

// fit reports whether a cluster may be sent a revision.
func (p *planner) fit(c Cluster, revision string) bool {
	return !c.Unfit || revision != p.in.Revision
}

// update is the target that gives the cluster a revision with its present inputs.
func (c Cluster) update(revision string) Target {
	return Target{Revision: revision, Refresh: c.Stale && c.Revision == revision}
}

// lacks reports whether a cluster is yet to be sent a revision with its present inputs.
func (p *planner) lacks(c Cluster, revision string) bool {
	target := p.Targets[c.Name]
	return target.Revision != revision || (c.Stale && c.Revision == revision && !target.Refresh)
}

func (c Cluster) healthyOn(revision string) bool {
	return c.Revision == revision && c.Health == Healthy && !c.Stale
}

// Withdrawn reports whether there is a rollout, and it was rolled back or undone. Such a rollout can only restart from the first stage.
func Withdrawn(status *v1alpha1.RolloutStatus) bool {
	return status != nil && (status.Phase == v1alpha1.RolloutRolledBack || status.Phase == v1alpha1.RolloutUndone)
}
