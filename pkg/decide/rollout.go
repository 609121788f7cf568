package decide

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/decide/placement"
	"nave.dev/nave/pkg/decide/revision"
	"nave.dev/nave/pkg/decide/rollout"
)

// roll gives each slot its revision.
func (p *pass) roll() {
	stages, err := stageMatchers(p.policy.Rollout)
	if err != nil {
		p.complain(&kinds.Problem{Reason: kinds.ReasonInvalidSpec, Message: err.Error()})
		for _, slot := range p.slots {
			if slot.stored.Runs() {
				slot.release = slot.stored.Spec.Revision
			}
		}
		return
	}
	input := rollout.Input{
		Resource:    p.Resource.ID(),
		Spec:        p.policy.Rollout,
		Revision:    p.target.Name,
		State:       p.status.RolloutState,
		Annotations: p.Resource.Object().GetAnnotations(),
		Resume:      p.resuming(p.status.Resumed),
		Kept:        func(name string) bool { return p.revisionNamed(name) != nil },
		Now:         p.Now,
	}
	for _, slot := range p.slots {
		input.Clusters = append(input.Clusters, p.rolloutCluster(slot, stages))
	}
	for name, share := range p.outcome.Placement.Shares {
		if share.FailedOver {
			input.FailedOver = append(input.FailedOver, name)
		}
	}
	step := rollout.Next(input)
	for _, slot := range p.slots {
		release := step.Targets[slot.cluster.Name]
		slot.release, slot.rollback = release.Revision, release.Rollback
	}
	p.status.RolloutState, p.waiting = step.State, step.Waiting
	p.recheckAt(step.RecheckAt)
	if step.Problem != nil {
		p.complain(&kinds.Problem{Reason: step.Problem.Reason, Message: step.Problem.Message})
	}
}

// resuming reports whether somebody has asked to resume since the request that was seen last.
func (p *pass) resuming(seen string) bool {
	return p.resumeRequest() != "" && p.resumeRequest() != seen
}

func stageMatchers(spec *v1alpha1.Rollout) ([]placement.Matcher, error) {
	if spec == nil {
		return nil, nil
	}
	matchers := make([]placement.Matcher, len(spec.Stages))
	for i, stage := range spec.Stages {
		var err error
		if matchers[i], err = placement.NewMatcher(stage.Match); err != nil {
			return nil, fmt.Errorf("rollout.stages[%d]: %w", i, err)
		}
	}
	return matchers, nil
}

func stageOf(cluster *placement.Cluster, stages []placement.Matcher) int {
	if stage := slices.IndexFunc(stages, func(m placement.Matcher) bool { return m.Matches(cluster) }); stage >= 0 {
		return stage
	}
	return len(stages)
}

func (p *pass) rolloutCluster(slot *slot, stages []placement.Matcher) rollout.Cluster {
	cluster := rollout.Cluster{Name: slot.cluster.Name, Stage: stageOf(slot.cluster, stages), Leaving: slot.share.Leaving, Since: p.Now}
	if slot.stored.Runs() {
		cluster.Revision = slot.stored.Spec.Revision
		if since := p.deadlineStart(slot); since != nil {
			cluster.Since = since.Time
		}
	}
	if p.awaitedNode(slot) {
		cluster.Grace = slot.cluster.NodeTimeout()
	}
	cluster.Health, cluster.Cause = p.health(slot)
	cluster.Refuses = slot.stored.Phase() == v1alpha1.PhaseRewound
	if cluster.Refuses && slot.stored.Runs() && p.supersedes(*slot.stored.Status.Held) {
		cluster.Revision = p.target.Name
	}
	return cluster
}

// supersedes reports whether a cluster that keeps to another order is to be offered the newest revision, whatever its stage: it
// runs that already, or this hub's earlier revisions all have generated values that were given up since.
func (p *pass) supersedes(held v1alpha1.HeldOrder) bool {
	recovered := slices.ContainsFunc(p.Draft.Generated, func(secret revision.Generated) bool { return len(secret.Recovered) > 0 })
	return held.Revision == p.target.Name || (recovered && p.status.GoodRevision == "")
}

func (p *pass) health(slot *slot) (health rollout.Health, cause string) {
	stored := slot.stored
	switch phase := stored.Phase(); {
	case !slot.cluster.Ready || phase == v1alpha1.PhaseRewound:
		return rollout.Unknown, ""
	case !stored.Runs() || phase == "":
		return rollout.Progressing, "its agent has not answered"
	case phase == v1alpha1.PhaseReady:
		return rollout.Healthy, ""
	case stored.paused():
		return rollout.Paused, stored.Status.Message
	case phase == v1alpha1.PhaseProgressing || p.resuming(stored.Record.Resumed):
		return rollout.Progressing, stored.Status.Message
	case phase == v1alpha1.PhaseDegraded || stored.Status.Reason == assignment.ReasonProgressDeadline:
		return rollout.Degraded, stored.Status.Message
	default:
		return rollout.Failed, stored.Status.Message
	}
}

// deadlineStart returns when the cluster's progress deadline began, or nil if it would begin now.
func (p *pass) deadlineStart(slot *slot) *metav1.Time {
	if !slot.stored.Runs() || p.resuming(slot.stored.Record.Resumed) {
		return nil
	}
	return slot.stored.Record.Since
}

// awaitedNode reports whether a pod has waited for a new node during the cluster's progress deadline. That still counts once
// the node has come, or the pod would have no time left to start.
func (p *pass) awaitedNode(slot *slot) bool {
	if p.deadlineStart(slot) == nil {
		return false
	}
	awaits := func(unit v1alpha1.UnitStatus) bool { return slot.cluster.AwaitsNode(observedOf(unit)) }
	return slot.stored.Record.AwaitedNode || slot.stored.Phase() != "" && slices.ContainsFunc(slot.stored.Status.Units, awaits)
}

// nextDeadlineStart returns what to store as the start of the deadline. Most of the time none runs, and storing none
// keeps a change of health from costing a write.
func (p *pass) nextDeadlineStart(slot *slot) *metav1.Time {
	if p.policy.Rollout == nil || slot.release == p.status.GoodRevision {
		return nil
	}
	moved := !slot.stored.Runs() || slot.stored.Spec.Revision != slot.release
	health, _ := p.health(slot)
	if atRest := health == rollout.Healthy || health == rollout.Paused; health == rollout.Unknown || (atRest && !moved) {
		return nil
	}
	if since := p.deadlineStart(slot); since != nil && !moved {
		return since
	}
	// Stored times have whole seconds, and a deadline must not come early.
	return &metav1.Time{Time: p.Now.Add(time.Second - 1).Truncate(time.Second)}
}

// releasable names the revisions that some cluster runs, or may be sent back to.
func (p *pass) releasable() map[string]bool {
	names := map[string]bool{}
	for _, stored := range p.Assignments {
		if stored.Runs() {
			names[stored.Spec.Revision] = true
		}
	}
	if p.policy.Rollout != nil {
		names[p.status.GoodRevision] = true
	}
	if p.target != nil {
		if to, undone := rollout.Undo(p.Resource.Object().GetAnnotations(), p.target.Name); undone {
			names[to] = true
		}
	}
	return names
}

func (p *pass) inUse() map[string]bool {
	names := p.releasable()
	for _, name := range []string{p.status.Revision, p.status.GoodRevision, p.status.PreviousGoodRevision, p.status.FailedRevision} {
		names[name] = true
	}
	for _, slot := range p.slots {
		names[slot.release] = true
	}
	return names
}
