package rollout

import (
	"fmt"

	"nave.dev/nave/api/v1alpha1"
)

// undo runs an earlier revision in place of the newest, on all clusters at once.
func (p *planner) undo(to string) {
	wayOut := "change the spec, or roll it out again with " + p.command("resume")
	from := p.in.Revision
	for _, s := range p.stages {
		s.status = v1alpha1.StageStatus{Name: s.Name, Phase: v1alpha1.StagePending}
	}
	p.status.RetriedAt = nil
	p.freeSlots(to)
	if !p.kept(to) {
		p.status.Message = fmt.Sprintf("cannot undo revision %s: the history does not hold revision %s", from, to)
		p.stall(v1alpha1.RolloutUndone, ReasonRevisionMissing, p.status.Message+"; choose another from "+p.command("history"))
		return
	}
	p.unmarkGood(from)
	if p.allHealthyOn(to) {
		p.markGood(to)
	}
	p.State.RecalledRevision = from
	for _, c := range p.in.Clusters {
		if c.Revision == "" || c.Leaving && !p.ahead(c) {
			continue
		}
		forward := to == p.State.GoodRevision && !p.ahead(c)
		p.offer(c, Target{Revision: to, Rollback: c.Revision != to && !forward})
	}
	p.startNewcomers(to)
	p.status.Message = fmt.Sprintf("revision %s was undone in favour of %s", from, to)
	p.stall(v1alpha1.RolloutUndone, "Undone", p.status.Message+", but the spec still holds it; "+wayOut)
}

// unmarkGood makes sure that no later rollback returns to a revision.
func (p *planner) unmarkGood(revision string) {
	if p.State.GoodRevision == revision {
		p.State.GoodRevision, p.State.PreviousGoodRevision = p.State.PreviousGoodRevision, ""
	}
	if p.State.PreviousGoodRevision == revision {
		p.State.PreviousGoodRevision = ""
	}
}
