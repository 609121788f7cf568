package rollout

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/schedule"
)

// A pass builds one Step. It starts from the step that changes nothing.
type pass struct {
	Step

	in Input

	// status becomes State.Rollout.
	status *v1alpha1.RolloutStatus

	// members are the clusters that are not leaving, by name.
	members []Cluster

	stages []*stage
}

func newPass(in Input) *pass {
	p := &pass{in: in, Step: Step{State: *in.State.DeepCopy(), Releases: make(map[string]Release, len(in.Clusters))}}
	for _, c := range in.Clusters {
		if c.Revision != "" {
			p.Releases[c.Name] = Release{Revision: c.Revision}
		}
		if !c.Leaving {
			p.members = append(p.members, c)
		}
	}
	slices.SortFunc(p.members, func(a, b Cluster) int { return cmp.Compare(a.Name, b.Name) })
	return p
}

// begin carries over from the stored state what still holds.
func (p *pass) begin() {
	p.status = p.State.Rollout
	if p.status == nil {
		p.status = &v1alpha1.RolloutStatus{}
	}
	retry := p.in.Resume && p.State.FailedRevision == p.in.Revision
	if retry || p.State.FailedRevision != p.in.Revision {
		p.State.FailedRevision = ""
	}
	if p.status.Revision != p.in.Revision || withdrawn(p.status) && p.State.FailedRevision == "" {
		p.status = &v1alpha1.RolloutStatus{Revision: p.in.Revision, Updating: p.status.Updating}
	}
	if retry && slices.ContainsFunc(p.members, p.unwell) {
		p.status.RetriedAt = p.timestamp()
	}
	p.stages = groupByStage(p.in.Spec, p.members, p.status.Stages)
}

// finish does what every kind of step ends with.
func (p *pass) finish() {
	p.completeRecall()
	p.seatNewcomers(p.State.GoodRevision)
	p.State.OutdatedRevisions = p.revisionsInUse(func(revision string) bool {
		return revision != p.in.Revision && p.outdated(revision)
	})
	p.State.Spent = p.spentDirectives()
	if len(p.status.Updating) == 0 || !p.limited() {
		p.status.Updating = nil
	}
	p.status.Stages = p.stageStatuses()
	p.State.Rollout = p.status
	if p.in.Spec == nil && p.status.Phase == v1alpha1.RolloutComplete {
		p.State.Rollout = nil
	}
}

// seatNewcomers gives a revision to the clusters that have none yet. It is no rollback to them: their Jobs must run.
func (p *pass) seatNewcomers(revision string) {
	for _, c := range p.members {
		if _, seated := p.Releases[c.Name]; !seated && p.kept(revision) {
			p.Releases[c.Name] = Release{Revision: revision}
		}
	}
}

// markGood makes a revision the one that rollbacks return to.
func (p *pass) markGood(revision string) {
	if p.State.GoodRevision == revision {
		return
	}
	p.State.PreviousGoodRevision, p.State.GoodRevision = p.State.GoodRevision, revision
	p.State.OutdatedRevisions = p.revisionsInUse(func(other string) bool { return other != revision })
}

// proven reports whether every cluster that answers, and at least one, is healthy on a revision.
func (p *pass) proven(revision string) bool {
	return slices.ContainsFunc(p.members, Cluster.answers) && !slices.ContainsFunc(p.members, func(c Cluster) bool {
		return c.answers() && !c.healthyOn(revision)
	})
}

func (p *pass) revisionsInUse(want func(revision string) bool) []string {
	var revisions []string
	for _, c := range p.in.Clusters {
		if c.Revision != "" && want(c.Revision) {
			revisions = append(revisions, c.Revision)
		}
	}
	slices.Sort(revisions)
	return slices.Compact(revisions)
}

func (p *pass) kept(revision string) bool {
	return revision != "" && p.in.Kept(revision)
}

func (p *pass) outdated(revision string) bool {
	return slices.Contains(p.State.OutdatedRevisions, revision)
}

// unwell reports whether a cluster is known not to be healthy on the newest revision.
func (p *pass) unwell(c Cluster) bool {
	return c.Revision == p.in.Revision && c.answers() && c.Health != Healthy
}

// cutOff reports whether a cluster has got the newest revision, and is silent. None is sent it while it is silent.
func (p *pass) cutOff(c Cluster) bool {
	return c.Revision == p.in.Revision && !c.answers() && !c.Refuses
}

// suspect reports whether a cluster gives reason to doubt the newest revision.
func (p *pass) suspect(c Cluster) bool {
	return p.unwell(c) || p.cutOff(c)
}

// behind reports whether a cluster has yet to get the newest revision.
func (p *pass) behind(c Cluster) bool {
	return c.Revision != p.in.Revision
}

// timestamp is the present, rounded up to the whole second that the API stores, so that no wait is cut short.
func (p *pass) timestamp() *metav1.Time {
	return &metav1.Time{Time: p.in.Now.Add(time.Second - 1).Truncate(time.Second)}
}

// reached reports whether a time has come, and asks to be called again at it if not.
func (p *pass) reached(t time.Time) bool {
	return schedule.Reached(&p.RecheckAt, t, p.in.Now)
}

func (c Cluster) answers() bool {
	return c.Health != Unknown
}

func (c Cluster) healthyOn(revision string) bool {
	return c.Revision == revision && c.Health == Healthy
}

// withdrawn reports whether a rollout's clusters were sent back, so that it can only start again from the beginning.
func withdrawn(status *v1alpha1.RolloutStatus) bool {
	return status.Phase == v1alpha1.RolloutRolledBack || status.Phase == v1alpha1.RolloutUndone
}
