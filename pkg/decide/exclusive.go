package decide

import (
	"fmt"
	"maps"
	"slices"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/decide/placement"
	"nave.dev/nave/pkg/decide/rollout"
)

// onlyCopy returns the cluster that status.onlyCopy names, unless that is known to have stopped the work. The status remembers
// the cluster because its Assignment may be lost, and is deleted if it leaves the fleet.
func (d *decision) onlyCopy() string {
	name := d.status.OnlyCopy
	stored, cluster := d.Assignments[name], d.cluster(name)
	left := cluster == nil || cluster.Leaving
	if !d.policy.Placement.AtMostOnce || stored.removed() || (cluster != nil && cluster.Fenced) || (left && d.resuming(d.status.Resumed)) {
		return ""
	}
	return name
}

// unableToStart implements placement's Request.Unable while a singleton runs, so that it is not stopped for a cluster that would
// then get nothing.
func (d *decision) unableToStart() func(*placement.Cluster) string {
	if !d.policy.Placement.AtMostOnce || !slices.ContainsFunc(d.Clusters, func(c *placement.Cluster) bool { return c.Ready && d.Assignments[c.Name].Runs() }) {
		return nil
	}
	stages, invalid := stageMatchers(d.policy.Rollout)
	return func(cluster *placement.Cluster) string {
		var step rollout.Step
		if invalid == nil {
			step = rollout.Next(d.rolloutInput([]*slot{{cluster: cluster}}, stages))
		}
		next := d.revisionNamed(step.Targets[cluster.Name].Revision)
		if wanted, held := step.Held[cluster.Name]; next == nil && held {
			d.passedOver[cluster.Name] = wanted
			return d.whyNot(cluster.Name, wanted)
		}
		if next == nil {
			return "would get no revision until the rollout goes on"
		}
		if problem := d.renderedFor(next, cluster).Problem; problem != nil {
			return "cannot be given the content (" + problem.Message + ")"
		}
		return ""
	}
}

// trackOnlyCopy updates status.onlyCopy, and says why a move that waits for an old copy to stop will not go on by itself.
func (d *decision) trackOnlyCopy() {
	last := d.onlyCopy()
	if d.status.OnlyCopy = last; d.policy.Placement.AtMostOnce && len(d.slots) > 0 {
		d.status.OnlyCopy = d.slots[0].cluster.Name
	}
	if d.outcome.Placement.Handover == "" {
		return
	}
	if cluster := d.cluster(last); cluster != nil && !cluster.Leaving && d.Assignments[last] == nil {
		order := v1alpha1.Order{State: v1alpha1.StateRemove, AtMostOnce: true, KeepData: true}
		d.outcome.add(write(d.Resource.ID(), last, nil, order, assignment.Record{Resumed: d.resumeRequest()}, false))
	}
	for _, name := range slices.Sorted(maps.Keys(d.Assignments)) {
		stored, cluster := d.Assignments[name], d.cluster(name)
		stuck := slices.Contains([]v1alpha1.AssignmentPhase{v1alpha1.PhaseDegraded, v1alpha1.PhaseFailed, v1alpha1.PhaseRewound}, stored.Phase())
		if stuck && stored.stopping() && cluster != nil && cluster.Ready {
			d.complain(&kinds.Problem{Reason: placement.ReasonMayStillRun, Message: name + " has not stopped the only copy: " + causeOf(stored)})
		}
	}
}

// runsElsewhere returns a Problem if a cluster refuses to start a singleton again that another cluster has taken over, which a
// restored hub does not know.
func (d *decision) runsElsewhere(name string, stored *Assignment) *kinds.Problem {
	if !d.policy.Placement.AtMostOnce || stored.Phase() != v1alpha1.PhaseRewound || !d.outcome.Placement.Shares[name].Active {
		return nil
	}
	for _, holding := range d.Holdings(d.Resource.ID()) {
		if holding.Cluster != name && !d.cluster(holding.Cluster).Fenced {
			return &kinds.Problem{Reason: placement.ReasonMayStillRun, Message: fmt.Sprintf(
				"%s runs the only copy, and the hub still has it on %s, as after a restore; to keep it running, name only %[1]s in placement.clusters for now",
				holding.Cluster, name)}
		}
	}
	return nil
}

// HoldsUpFence reports whether the Assignment is of work with atMostOnce, whose removal its cluster has yet to confirm.
func (a *Assignment) HoldsUpFence() bool {
	return a.Spec.AtMostOnce && a.stopping()
}
