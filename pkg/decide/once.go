package decide

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/names"
)

// reasonJobLost means that a Job of the scope Once was started on a cluster that will not say how it ended.
const reasonJobLost = "JobLost"

// scheduleOnceJobs picks a cluster for each Job that runs once for the fleet, and notes when it completes. The choice
// is stored before any cluster hears of it, and only a person's resume ever undoes it.
func (p *pass) scheduleOnceJobs(ctx context.Context) error {
	previous := p.status.OnceJobs
	p.status.OnceJobs = nil
	for _, run := range previous {
		run.Complete = run.Complete || p.onceOutcome(run) == v1alpha1.PhaseReady
		abandoned := !run.Complete && p.resuming(p.status.Resumed) && !p.answersFor(run)
		if p.stillMatters(run) && !abandoned {
			p.status.OnceJobs = append(p.status.OnceJobs, run)
		}
	}
	if err := p.learnOnceJobs(ctx); err != nil {
		return err
	}
	// The cluster that ran a Job last goes first: it replaces a run that is still going, so the two never overlap.
	candidates := slices.Clone(p.slots)
	slices.SortStableFunc(candidates, func(a, b *slot) int { return ranOn(previous, b) - ranOn(previous, a) })
	for _, slot := range candidates {
		for _, job := range p.onceJobsOf(slot.release) {
			p.start(job, slot)
		}
	}
	for _, job := range p.target.Demand.Once {
		if run := p.runOf(job); run != nil && !run.Complete && !p.answersFor(*run) {
			p.complain(&kinds.Problem{Reason: reasonJobLost, Message: fmt.Sprintf(
				"Job %s was started on %s, which has not said how it ended; if it is safe to run again, run `nave rollout resume %s`",
				job.Name, run.Cluster, names.Arguments(p.Resource.ID()))})
		}
	}
	return nil
}

func (p *pass) start(job assignment.Once, slot *slot) {
	if p.runOf(job) != nil {
		return
	}
	run := v1alpha1.OnceJob{Name: job.Name, Content: job.Content, Cluster: slot.cluster.Name}
	switch {
	case slot.rollback && slot.stored.Runs() && slot.stored.Spec.Revision != slot.release:
		run.Complete = true
	case !slot.cluster.Ready || slot.share.Leaving || slot.stored.Phase() == v1alpha1.PhaseRewound || !p.hasReplicas(slot, job.DependsOn):
		return
	}
	p.status.OnceJobs = append(p.status.OnceJobs, run)
}

func ranOn(runs []v1alpha1.OnceJob, slot *slot) int {
	if slices.ContainsFunc(runs, func(run v1alpha1.OnceJob) bool { return run.Cluster == slot.cluster.Name }) {
		return 1
	}
	return 0
}

// hasReplicas reports whether the slot has replicas of each of the units that has any.
func (p *pass) hasReplicas(slot *slot, units []string) bool {
	return !slices.ContainsFunc(p.demand.Units, func(unit assignment.Unit) bool {
		return unit.Replicas > 0 && slices.Contains(units, unit.Name) && unitShare(slot.share, unit.Name).Target == 0
	})
}

func (p *pass) onceJobsOf(revision string) []assignment.Once {
	if found := p.revisionNamed(revision); found != nil {
		return found.Demand.Once
	}
	return nil
}

func (p *pass) holds(revision string, run v1alpha1.OnceJob) bool {
	return slices.ContainsFunc(p.onceJobsOf(revision), func(job assignment.Once) bool { return job.Name == run.Name && job.Content == run.Content })
}

// runOf returns nil for a Job that has not been started.
func (p *pass) runOf(job assignment.Once) *v1alpha1.OnceJob {
	for i, run := range p.status.OnceJobs {
		if run.Name == job.Name && run.Content == job.Content {
			return &p.status.OnceJobs[i]
		}
	}
	return nil
}

func (p *pass) stillMatters(run v1alpha1.OnceJob) bool {
	revisions := p.inUse()
	if p.status.PreviousGoodRevision != p.status.GoodRevision && !p.releasable()[p.status.PreviousGoodRevision] {
		// Only an undo, which reruns nothing, goes back there. An edit that brings the same Job back is a change.
		delete(revisions, p.status.PreviousGoodRevision)
	}
	return slices.ContainsFunc(slices.Collect(maps.Keys(revisions)), func(revision string) bool { return p.holds(revision, run) })
}

// onceOutcome returns the verdict of the run's cluster on it, or nothing.
func (p *pass) onceOutcome(run v1alpha1.OnceJob) v1alpha1.AssignmentPhase {
	stored := p.Assignments[run.Cluster]
	share, _ := stored.share(run.Name)
	if share.Replicas == 0 || stored.Phase() == "" || stored.Phase() == v1alpha1.PhaseRewound || !p.holds(stored.Spec.Revision, run) {
		return ""
	}
	unit, _ := stored.unit(run.Name)
	return unit.Phase
}

// answersFor reports whether the run's cluster can still be expected to say how it ends.
func (p *pass) answersFor(run v1alpha1.OnceJob) bool {
	cluster := clusterNamed(p.Clusters, run.Cluster)
	if cluster == nil || cluster.Leaving || !cluster.Ready {
		return false
	}
	return p.outcome.Placement.Shares[run.Cluster].Active || p.busyWithOnceJob(run.Cluster, run)
}

// busyWithOnceJob reports whether a cluster is in the middle of a run, so that its share must not be removed yet.
func (p *pass) busyWithOnceJob(cluster string, run v1alpha1.OnceJob) bool {
	stored := p.Assignments[cluster]
	return run.Cluster == cluster && !run.Complete && stored.Runs() && p.holds(stored.Spec.Revision, run) &&
		p.holds(p.target.Name, run) && p.onceOutcome(run) != v1alpha1.PhaseFailed
}

func (p *pass) onceShare(job assignment.Once, cluster string) v1alpha1.UnitShare {
	share := v1alpha1.UnitShare{Name: job.Name}
	if run := p.runOf(job); run != nil {
		share.Done = run.Complete
		if run.Cluster == cluster {
			share.Replicas = 1
		}
	}
	return share
}
