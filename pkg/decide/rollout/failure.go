package rollout

import (
	"fmt"
	"slices"
	"time"

	"nave.dev/nave/api/v1alpha1"
)

const (
	defaultProgressDeadline = 10 * time.Minute

	// retryGrace is how long a failure from before a resume is ignored, so that the retry has time to reach the spoke.
	retryGrace = 10 * time.Second
)

// failed reports whether the newest revision has failed, and marks it as failed if that is news.
func (p *planner) failed() bool {
	if p.State.FailedRevision != "" {
		return true
	}
	if p.in.Spec == nil || p.State.GoodRevision == p.in.Revision {
		return false
	}
	for _, s := range p.stages {
		i := slices.IndexFunc(s.clusters, func(c Cluster) bool { return p.unhealthy(c) && c.Health != Paused && p.reached(p.failsAt(c)) })
		if i >= 0 {
			p.markFailed(s, s.clusters[i], p.faultOf(s.clusters[i]))
			return true
		}
		trial := p.trialOf(s)
		if i := slices.IndexFunc(s.clusters, func(c Cluster) bool { return c.verdictOn(trial).Phase == v1alpha1.TrialFailed }); i >= 0 {
			c := s.clusters[i]
			p.markFailed(s, c, "failed on cluster "+c.Name+": "+c.Trial.Message)
			return true
		}
	}
	return false
}

func (p *planner) deadline() time.Duration {
	if p.in.Spec.ProgressDeadline == nil {
		return defaultProgressDeadline
	}
	return p.in.Spec.ProgressDeadline.Duration
}

// failsAt returns when an unhealthy cluster fails the rollout.
func (p *planner) failsAt(c Cluster) time.Time {
	retried := p.status.RetriedAt != nil && !c.Since.After(p.status.RetriedAt.Time)
	switch {
	case retried && c.Health == Failed:
		return p.status.RetriedAt.Add(min(retryGrace, p.deadline()))
	case retried:
		return p.status.RetriedAt.Add(p.deadline() + c.Grace)
	case c.Health == Failed:
		return p.in.Now
	}
	return c.Since.Add(p.deadline() + c.Grace)
}

func (p *planner) faultOf(c Cluster) string {
	what := "failed on cluster " + c.Name
	if c.Health != Failed {
		what = fmt.Sprintf("was not healthy on cluster %s within %s", c.Name, p.deadline()+c.Grace)
	}
	if c.Cause != "" {
		what += ": " + c.Cause
	}
	return what
}

func (p *planner) markFailed(s *stage, c Cluster, what string) {
	p.State.FailedRevision = p.in.Revision
	p.status.Phase = v1alpha1.RolloutFailed
	p.status.Message = fmt.Sprintf("revision %s %s", p.in.Revision, what)
	p.RecheckAt = time.Time{}
	s.interrupt(v1alpha1.StageFailed, "failed on "+c.Name)
}

// handleFailure rolls a failed revision back, or leaves the clusters as they are if the spec says so or no good revision
// exists.
func (p *planner) handleFailure() {
	wayOut := "change the spec or its sources, or try again with " + p.command("resume")
	if p.status.Phase != v1alpha1.RolloutFailed && p.status.Phase != v1alpha1.RolloutRolledBack {
		p.status.Message = fmt.Sprintf("revision %s failed", p.in.Revision) // An undo has replaced the cause.
	}
	p.haltStages()
	good := p.State.GoodRevision
	wanted := Withdrawn(p.status) || p.in.Spec != nil && p.in.Spec.OnFailure != v1alpha1.OnFailurePause
	if wanted && p.kept(good) {
		p.rollBack(good)
		p.stall(v1alpha1.RolloutRolledBack, "RolledBack", fmt.Sprintf("%s; rolled back to %s; %s", p.status.Message, good, wayOut))
		return
	}
	p.freeSlots(p.in.Revision)
	outcome := "the rollout has stopped"
	if wanted {
		outcome = "there is no good revision to return to"
	}
	p.stall(v1alpha1.RolloutFailed, "RolloutFailed", fmt.Sprintf("%s; %s; %s", p.status.Message, outcome, wayOut))
}

// rollBack returns at once every cluster that is ahead of the good revision. For a cluster that is behind it, the good
// revision is an ordinary update, which runs Jobs and waits for a slot.
func (p *planner) rollBack(good string) {
	p.State.RecalledRevision = p.in.Revision
	for _, c := range p.in.Clusters {
		if p.ahead(c) {
			p.offer(c, Target{Revision: good, Rollback: true})
		}
	}
	p.startNewcomers(good)
	p.freeSlots(good)
	for _, s := range p.stages {
		p.fillSlots(s, good)
	}
}

// ahead reports whether a cluster runs the newest revision, or another that came after the good one.
func (p *planner) ahead(c Cluster) bool {
	return c.Revision == p.in.Revision || c.Revision != "" && c.Revision != p.State.GoodRevision && !p.outdated(c.Revision)
}

// completeRecall finishes a rollback or an undo that was interrupted before every cluster had left the bad revision. Without
// it, a new revision would leave clusters on the bad revision until their stage opens.
func (p *planner) completeRecall() {
	recalled, good := p.State.RecalledRevision, p.State.GoodRevision
	p.State.RecalledRevision = ""
	if recalled == "" || recalled == good || recalled == p.in.Revision && !Withdrawn(p.status) {
		return
	}
	for _, c := range p.in.Clusters {
		if c.Revision != recalled {
			continue
		}
		if p.status.Phase == v1alpha1.RolloutUndone && recalled != p.in.Revision && p.Targets[c.Name].Revision == recalled {
			continue // The undo asks for this very revision.
		}
		p.State.RecalledRevision = recalled
		if p.Targets[c.Name].Revision == recalled && p.kept(good) {
			p.offer(c, Target{Revision: good, Rollback: p.ahead(c)})
		}
	}
}

// haltStages clears what the stages say that they wait for, since a failed rollout waits for nothing.
func (p *planner) haltStages() {
	for _, s := range p.stages {
		s.status.Silent = nil
		switch s.status.Phase {
		case v1alpha1.StageFailed, v1alpha1.StageComplete:
		default:
			s.interrupt(v1alpha1.StagePending, "")
		}
	}
}

func (p *planner) stall(phase v1alpha1.RolloutPhase, reason, message string) {
	p.status.Phase = phase
	p.Problem = &Problem{Reason: reason, Message: message}
	p.Waiting = message
}
