package rollout

import (
	"fmt"
	"slices"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/text"
)

// Command returns a subcommand of nave rollout for a resource, ready to paste.
func Command(id v1alpha1.ResourceID, verb string) string {
	return fmt.Sprintf("`nave rollout %s %s`", verb, names.Arguments(id))
}

func (p *planner) command(verb string) string {
	return Command(p.in.Resource, verb)
}

func (p *planner) waitingForResume() string {
	return "paused until " + p.command("resume")
}

// rollOutAtOnce sends the newest revision to all clusters, for a resource that has no spec.rollout.
func (p *planner) rollOutAtOnce() {
	if p.allHealthyOn(p.in.Revision) {
		p.markGood(p.in.Revision)
	}
	if !p.paused() {
		for _, c := range p.members {
			if !c.Unfit {
				p.offer(c, c.update(p.in.Revision))
			}
		}
	}
	if p.State.GoodRevision == p.in.Revision {
		p.startNewcomers(p.in.Revision)
	}
	if slices.ContainsFunc(p.members, func(c Cluster) bool { return !c.Unfit && p.lacks(c, p.in.Revision) }) {
		p.Waiting = p.holdsAmong(p.members)
		if p.paused() {
			p.Waiting = "the rollout is " + p.waitingForResume()
		}
	}
	p.conclude()
}

// rollOutByStage takes the newest revision through the stages until it is good, and from then on brings it to the
// clusters that missed it.
func (p *planner) rollOutByStage() {
	p.freeSlots(p.in.Revision)
	if p.State.GoodRevision != p.in.Revision {
		p.advance()
	}
	if p.State.GoodRevision == p.in.Revision {
		p.catchUp()
	}
	p.conclude()
}

func (p *planner) conclude() {
	p.status.Message = p.Waiting
	switch {
	case p.paused():
		p.status.Phase = v1alpha1.RolloutPaused
	case p.Waiting != "":
		p.status.Phase = v1alpha1.RolloutProgressing
	default:
		p.status.Phase = v1alpha1.RolloutComplete
	}
}

// advance walks the stages up to the first that is not complete. Earlier stages are judged again on every step, so that a
// new fault in an early stage blocks the later stages.
func (p *planner) advance() {
	var blocker *stage
	for i, s := range p.stages {
		s.status.Silent = p.silenced(i)
		if blocker != nil {
			p.hold(s, blocker)
			continue
		}
		if p.enter(i) && p.update(i) {
			p.soak(i)
		}
		if s.status.Phase != v1alpha1.StageComplete {
			blocker = s
		}
	}
	switch {
	case blocker != nil:
		p.waitFor(blocker)
	case p.allHealthyOn(p.in.Revision):
		p.markGood(p.in.Revision)
	default:
		p.Waiting = "waiting for a Ready cluster to run the revision"
	}
}

// silenced names the clusters of a stage that went silent after they got the newest revision. A failover removes such a
// cluster from its stage, but the revision may be what cut it off, so its name stays in the stage's status.
func (p *planner) silenced(i int) []string {
	failedOver := func(name string) bool { return slices.Contains(p.in.FailedOver, name) }
	var silent []string
	for _, name := range p.stages[i].status.Silent {
		if failedOver(name) {
			silent = append(silent, name)
		}
	}
	for _, c := range p.in.Clusters {
		if p.silentOnNewest(c) && min(c.Stage, len(p.stages)-1) == i && (!c.Leaving || failedOver(c.Name)) {
			silent = append(silent, c.Name)
		}
	}
	slices.Sort(silent)
	return slices.Compact(silent)
}

func (p *planner) waitFor(s *stage) {
	p.Waiting = fmt.Sprintf("stage %s: %s", s.Name, s.status.Message)
}

// hold keeps a stage from going on while an earlier one is not complete.
func (p *planner) hold(s, blocker *stage) {
	phase := v1alpha1.StagePending
	if s.status.Opened {
		phase = v1alpha1.StageUpdating
	}
	s.interrupt(phase, "waiting for stage "+blocker.Name)
}

// enter opens a stage whose turn has come, and reports whether the rollout may go into it or past it.
func (p *planner) enter(i int) bool {
	s := p.stages[i]
	if s.status.Opened {
		return true
	}
	// If no cluster in this stage or a later one needs the revision, nobody is asked for approval. The stage still stays
	// closed, for any cluster that joins it later. An empty stage does need its approval if later stages have clusters:
	// otherwise a mistyped selector would let those clusters skip the approval.
	if !p.anyFrom(i, p.behind) && s.RequireApproval && !p.approved(s.Name) {
		return true
	}
	// Relabelling can move a cluster that has the newest revision into a stage that has not opened. If that cluster is
	// unhealthy, no further stage opens.
	earlySuspects := p.earlySuspects()
	switch {
	case s.RequireApproval && !p.approved(s.Name):
		s.interrupt(v1alpha1.StageAwaitingApproval, "waiting for "+p.command("approve"))
	case len(s.clusters) == 0:
		return true
	case p.paused() && slices.ContainsFunc(s.clusters, p.behind):
		s.interrupt(v1alpha1.StagePending, p.waitingForResume())
	case earlySuspects != "" && slices.ContainsFunc(s.clusters, p.behind):
		s.interrupt(v1alpha1.StagePending, "waiting for "+earlySuspects+" to become healthy")
	default:
		s.status.Opened = true
	}
	return s.status.Opened
}

// anyFrom reports whether a cluster of a stage, or of a later one, satisfies a condition.
func (p *planner) anyFrom(i int, want func(Cluster) bool) bool {
	return slices.ContainsFunc(p.stages[i:], func(s *stage) bool { return slices.ContainsFunc(s.clusters, want) })
}

// earlySuspects names the clusters that are unhealthy or silent on the newest revision in a stage that has not opened.
func (p *planner) earlySuspects() string {
	var shut []Cluster
	for _, s := range p.stages {
		if !s.status.Opened {
			shut = append(shut, s.clusters...)
		}
	}
	return named(shut, p.suspect)
}

// passed reports whether the rollout has gone beyond a stage.
func (p *planner) passed(i int) bool {
	return slices.ContainsFunc(p.stages[i+1:], func(s *stage) bool { return s.status.Opened && len(s.clusters) > 0 })
}

// update sends the newest revision to a stage's clusters, and reports whether the stage is healthy on it.
func (p *planner) update(i int) bool {
	s := p.stages[i]
	p.fillSlots(s, p.in.Revision)
	waiting := p.outstanding(s, p.unhealthy)
	if len(s.status.Silent) > 0 {
		waiting = "waiting for " + text.List(s.status.Silent, 3) + ", which fell silent after getting the revision; " +
			"undo the change, or remove the silent clusters from spec.placement to continue without them"
	} else if waiting == "" && len(s.clusters) > 0 && !slices.ContainsFunc(s.clusters, Cluster.answers) && !p.passed(i) {
		waiting = "no cluster answers: waiting for " + named(s.clusters, func(Cluster) bool { return true })
		if unfit := named(s.clusters, func(c Cluster) bool { return c.Unfit }); unfit != "" {
			waiting = "no cluster can try the revision, since it does not render for " + unfit
		}
	}
	if waiting != "" {
		s.interrupt(v1alpha1.StageUpdating, waiting)
	}
	return waiting == ""
}

// outstanding says what keeps the answering clusters of a stage from all running the newest revision, if anything.
func (p *planner) outstanding(s *stage, unfinished func(Cluster) bool) string {
	queued := slices.ContainsFunc(s.clusters, func(c Cluster) bool {
		return c.answers() && p.lacks(c, p.in.Revision)
	})
	updating := named(s.clusters, func(c Cluster) bool {
		return c.answers() && !p.lacks(c, p.in.Revision) && (p.behind(c) || c.Stale || unfinished(c))
	})
	switch {
	case queued && p.paused():
		return p.waitingForResume()
	case updating != "":
		return "waiting for " + updating + " to become healthy"
	case queued && slices.ContainsFunc(s.clusters, p.held):
		return p.holdsAmong(s.clusters)
	case queued && !slices.ContainsFunc(s.clusters, p.holdsSlot):
		return "waiting for " + p.busyBefore(s) + " of an earlier stage"
	case queued:
		return "waiting for " + named(s.clusters, p.holdsSlot) + ", silent in mid-update and counted against maxConcurrent"
	}
	return ""
}

// catchUp sends the good revision to the clusters that lack it. The revision has passed every stage, so only maxConcurrent
// and a pause still apply.
func (p *planner) catchUp() {
	p.startNewcomers(p.in.Revision)
	p.status.RetriedAt = nil
	for _, s := range slices.Backward(p.stages) {
		p.fillSlots(s, p.in.Revision)
		s.status = v1alpha1.StageStatus{Name: s.Name, Phase: v1alpha1.StageComplete, Opened: true}
		if waiting := p.outstanding(s, p.holdsSlot); waiting != "" {
			s.set(v1alpha1.StageUpdating, waiting)
			p.waitFor(s)
		}
	}
}
