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

// roll gives each slot its revision, and its content if that is new.
func (d *decision) roll() {
	d.status.Revision = d.target.Name
	stages, err := stageMatchers(d.policy.Rollout)
	if err != nil {
		d.complain(&kinds.Problem{Reason: kinds.ReasonInvalidSpec, Message: err.Error()})
		for _, slot := range d.slots {
			d.pickContent(slot, rollout.Target{})
		}
		return
	}
	input := d.rolloutInput(d.slots, stages)
	for name, share := range d.outcome.Placement.Shares {
		if share.FailedOver {
			input.FailedOver = append(input.FailedOver, name)
		}
	}
	step := rollout.Next(input)
	for _, slot := range d.slots {
		d.pickContent(slot, step.Targets[slot.cluster.Name])
		slot.trial = step.Trials[slot.cluster.Name]
		if wanted, held := step.Held[slot.cluster.Name]; held {
			slot.held, slot.wanted = d.gate(slot.cluster, wanted), wanted.Revision
		}
	}
	d.status.RolloutState, d.waiting = step.State, step.Waiting
	d.status.Holds = d.reportHolds()
	d.recordApprovals()
	d.outcome.recheckAt(step.RecheckAt)
	d.complain((*kinds.Problem)(step.Problem))
}

func (d *decision) rolloutInput(slots []*slot, stages []placement.Matcher) rollout.Input {
	input := rollout.Input{
		Resource:    d.Resource.ID(),
		Spec:        d.policy.Rollout,
		Revision:    d.target.Name,
		State:       d.status.RolloutState,
		Annotations: d.Resource.Object().GetAnnotations(),
		Resume:      d.resuming(d.status.Resumed),
		Kept:        func(name string) bool { return d.revisionNamed(name) != nil },
		Gate:        d.whyNot,
		Now:         d.Now,
	}
	for _, slot := range slots {
		input.Clusters = append(input.Clusters, d.rolloutCluster(slot, stages))
	}
	return input
}

// ClustersByStage names the clusters of each stage, the implicit last one included.
func ClustersByStage(spec *v1alpha1.Rollout, clusters []*placement.Cluster) ([][]string, error) {
	stages, err := stageMatchers(spec)
	if err != nil {
		return nil, err
	}
	byStage := make([][]string, len(stages)+1)
	for _, cluster := range clusters {
		stage := stageOf(cluster, stages)
		byStage[stage] = append(byStage[stage], cluster.Name)
	}
	return byStage, nil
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

func (d *decision) rolloutCluster(slot *slot, stages []placement.Matcher) rollout.Cluster {
	cluster := rollout.Cluster{Name: slot.cluster.Name, Stage: stageOf(slot.cluster, stages), Leaving: slot.share.Leaving, Since: d.Now}
	cluster.Stale, cluster.Unfit = slot.stale, slot.obstacle != nil
	if slot.stored.Runs() {
		cluster.Revision, cluster.Trial = slot.stored.Spec.Revision, slot.stored.Status.Trial
		if since := d.deadlineStart(slot); since != nil {
			cluster.Since = since.Time
		}
	}
	if d.awaitedNode(slot) {
		cluster.Grace = slot.cluster.NodeTimeout()
	}
	cluster.Health, cluster.Cause = d.health(slot)
	if held := d.holdOn(slot.cluster); held != nil && cluster.Health == rollout.Paused {
		d.outcome.recheckAt(held.Until)
	}
	if running := d.turnedAway(slot); running != nil && d.revisionNamed(running.Revision) != nil {
		cluster.Revision = running.Revision
	}
	cluster.Refuses = slot.stored.Phase() == v1alpha1.PhaseRewound
	if cluster.Refuses && slot.stored.Runs() && d.supersedes(slot.cluster, *slot.stored.Status.Held) {
		cluster.Revision = d.target.Name
	}
	return cluster
}

// supersedes reports whether a cluster that refuses its order is to be offered the newest revision, whatever its stage. That is
// so if it runs that revision already, or if all of this hub's earlier revisions have generated values that were since replaced.
func (d *decision) supersedes(cluster *placement.Cluster, held v1alpha1.HeldOrder) bool {
	recovered := slices.ContainsFunc(d.Draft.Generated, func(secret revision.Generated) bool { return len(secret.Recovered) > 0 })
	return held.Revision == d.target.Name || (recovered && d.status.GoodRevision == "" && d.gate(cluster, rollout.Target{Revision: d.target.Name}) == nil)
}

func (d *decision) health(slot *slot) (health rollout.Health, cause string) {
	health, cause = d.reportedHealth(slot)
	// No rollback could reach a frozen cluster, so its deadline stops.
	if (health == rollout.Progressing || health == rollout.Degraded) && d.holdOn(slot.cluster).Freezes() {
		return rollout.Paused, cause
	}
	return health, cause
}

func (d *decision) reportedHealth(slot *slot) (health rollout.Health, cause string) {
	stored := slot.stored
	switch phase := stored.Phase(); {
	case !slot.cluster.Ready || phase == v1alpha1.PhaseRewound:
		return rollout.Unknown, ""
	case !stored.Runs() || phase == "":
		return rollout.Progressing, "its agent has not answered"
	case phase == v1alpha1.PhaseReady:
		return rollout.Healthy, ""
	case stored.paused() || stored.heldBack():
		return rollout.Paused, stored.Status.Message
	case phase == v1alpha1.PhaseProgressing || d.resuming(stored.Record.Resumed):
		return rollout.Progressing, stored.Status.Message
	case phase == v1alpha1.PhaseDegraded || stored.Status.Reason == assignment.ReasonProgressDeadline:
		return rollout.Degraded, stored.Status.Message
	default:
		return rollout.Failed, stored.Status.Message
	}
}

// deadlineStart returns when the cluster's progress deadline began, or nil if it would begin now.
func (d *decision) deadlineStart(slot *slot) *metav1.Time {
	if !slot.stored.Runs() || d.resuming(slot.stored.Record.Resumed) {
		return nil
	}
	return slot.stored.Record.Since
}

// awaitedNode reports whether a pod has waited for a new node during the cluster's progress deadline. That still counts once
// the node has come, or the pod would have no time left to start.
func (d *decision) awaitedNode(slot *slot) bool {
	if d.deadlineStart(slot) == nil {
		return false
	}
	awaits := func(unit v1alpha1.UnitStatus) bool { return slot.cluster.AwaitsNode(observedOf(unit)) }
	return slot.stored.Record.AwaitedNode || slot.stored.Phase() != "" && slices.ContainsFunc(slot.stored.Status.Units, awaits)
}

// nextDeadlineStart returns what to store as the start of the deadline. Most of the time none runs, and storing none
// keeps a change of health from costing a write.
func (d *decision) nextDeadlineStart(slot *slot) *metav1.Time {
	if d.policy.Rollout == nil || slot.revision == d.status.GoodRevision {
		return nil
	}
	moved := !slot.stored.Runs() || slot.stored.Spec.Revision != slot.revision
	health, _ := d.health(slot)
	if atRest := health == rollout.Healthy || health == rollout.Paused; health == rollout.Unknown || (atRest && !moved) {
		return nil
	}
	if since := d.deadlineStart(slot); since != nil && !moved {
		return since
	}
	// Stored times have whole seconds, and a deadline must not come early.
	return &metav1.Time{Time: d.Now.Add(time.Second - 1).Truncate(time.Second)}
}

// liveRevisions names the revisions that some cluster runs, or may be sent back to.
func (d *decision) liveRevisions() map[string]bool {
	names := map[string]bool{}
	for _, stored := range d.Assignments {
		if stored.Runs() {
			names[stored.Spec.Revision] = true
		}
	}
	if d.policy.Rollout != nil {
		names[d.status.GoodRevision] = true
	}
	if d.target != nil {
		if to, undone := rollout.Undo(d.Resource.Object().GetAnnotations(), d.target.Name); undone {
			names[to] = true
		}
	}
	return names
}

func (d *decision) inUse() map[string]bool {
	names := d.liveRevisions()
	for _, name := range []string{d.status.Revision, d.status.GoodRevision, d.status.PreviousGoodRevision, d.status.FailedRevision} {
		names[name] = true
	}
	for _, slot := range d.slots {
		names[slot.revision] = true
	}
	return names
}
