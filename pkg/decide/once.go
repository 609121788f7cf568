package decide

import (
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
func (d *decision) scheduleOnceJobs() {
	previous := d.status.OnceJobs
	d.status.OnceJobs = nil
	for _, run := range previous {
		run.Complete = run.Complete || d.onceOutcome(run) == v1alpha1.PhaseReady
		abandoned := !run.Complete && d.resuming(d.status.Resumed) && !d.answersFor(run)
		if d.stillMatters(run) && !abandoned {
			d.status.OnceJobs = append(d.status.OnceJobs, run)
		}
	}
	d.learnOnceJobs()
	// The cluster that ran a Job last goes first: it replaces a run that is still going, so the two never overlap.
	candidates := slices.Clone(d.slots)
	slices.SortStableFunc(candidates, func(a, b *slot) int { return ranOn(previous, b) - ranOn(previous, a) })
	for _, slot := range candidates {
		for _, job := range d.onceJobsOf(slot.revision) {
			d.start(job, slot)
		}
	}
	for _, job := range d.target.Demand.Once {
		if run := d.runOf(job); run != nil && !run.Complete && !d.answersFor(*run) {
			d.complain(&kinds.Problem{Reason: reasonJobLost, Message: fmt.Sprintf(
				"Job %s was started on %s, which has not said how it ended; if it is safe to run again, run `nave rollout resume %s`",
				job.Name, run.Cluster, names.Arguments(d.Resource.ID()))})
		}
	}
}

func (d *decision) start(job assignment.Once, slot *slot) {
	if d.runOf(job) != nil {
		return
	}
	run := v1alpha1.OnceJob{Name: job.Name, Content: job.Content, Cluster: slot.cluster.Name}
	switch {
	case slot.rollback && slot.stored.Runs() && slot.stored.Spec.Revision != slot.revision:
		run.Complete = true
	case !slot.cluster.Ready || slot.share.Leaving || slot.stored.Phase() == v1alpha1.PhaseRewound || !d.hasReplicas(slot, job.DependsOn):
		return
	}
	d.status.OnceJobs = append(d.status.OnceJobs, run)
}

func ranOn(runs []v1alpha1.OnceJob, slot *slot) int {
	if slices.ContainsFunc(runs, func(run v1alpha1.OnceJob) bool { return run.Cluster == slot.cluster.Name }) {
		return 1
	}
	return 0
}

// hasReplicas reports whether the slot has replicas of each of the units that has any.
func (d *decision) hasReplicas(slot *slot, units []string) bool {
	return !slices.ContainsFunc(d.demand.Units, func(unit assignment.Unit) bool {
		return unit.Replicas > 0 && slices.Contains(units, unit.Name) && slot.share.Unit(unit.Name, 0).Target == 0
	})
}

func (d *decision) onceJobsOf(revision string) []assignment.Once {
	if found := d.revisionNamed(revision); found != nil {
		return found.Demand.Once
	}
	return nil
}

func (d *decision) holds(revision string, run v1alpha1.OnceJob) bool {
	return slices.ContainsFunc(d.onceJobsOf(revision), func(job assignment.Once) bool { return job.Name == run.Name && job.Content == run.Content })
}

// runOf returns nil for a Job that has not been started.
func (d *decision) runOf(job assignment.Once) *v1alpha1.OnceJob {
	for i, run := range d.status.OnceJobs {
		if run.Name == job.Name && run.Content == job.Content {
			return &d.status.OnceJobs[i]
		}
	}
	return nil
}

func (d *decision) stillMatters(run v1alpha1.OnceJob) bool {
	revisions := d.inUse()
	if d.status.PreviousGoodRevision != d.status.GoodRevision && !d.liveRevisions()[d.status.PreviousGoodRevision] {
		// The previous good revision is kept only for an undo, which runs no Job again. If an edit brings the same Job
		// back, the Job has to run.
		delete(revisions, d.status.PreviousGoodRevision)
	}
	return slices.ContainsFunc(slices.Collect(maps.Keys(revisions)), func(revision string) bool { return d.holds(revision, run) })
}

// onceOutcome returns what the Job's cluster has reported on it, or nothing.
func (d *decision) onceOutcome(run v1alpha1.OnceJob) v1alpha1.AssignmentPhase {
	stored := d.Assignments[run.Cluster]
	share, _ := stored.share(run.Name)
	if share.Replicas == 0 || stored.Phase() == "" || stored.Phase() == v1alpha1.PhaseRewound || !d.holds(stored.Spec.Revision, run) {
		return ""
	}
	unit, _ := stored.unit(run.Name)
	return unit.Phase
}

// answersFor reports whether the run's cluster can still be expected to say how it ends.
func (d *decision) answersFor(run v1alpha1.OnceJob) bool {
	cluster := d.cluster(run.Cluster)
	if cluster == nil || cluster.Leaving || !cluster.Ready {
		return false
	}
	return d.outcome.Placement.Shares[run.Cluster].Active || d.busyWithOnceJob(run.Cluster, run)
}

// busyWithOnceJob reports whether a cluster is in the middle of a run, so that its share must not be removed yet.
func (d *decision) busyWithOnceJob(cluster string, run v1alpha1.OnceJob) bool {
	stored := d.Assignments[cluster]
	return run.Cluster == cluster && !run.Complete && stored.Runs() && d.holds(stored.Spec.Revision, run) &&
		d.holds(d.target.Name, run) && d.onceOutcome(run) != v1alpha1.PhaseFailed
}

func (d *decision) onceShare(job assignment.Once, cluster string) v1alpha1.UnitShare {
	share := v1alpha1.UnitShare{Name: job.Name}
	if run := d.runOf(job); run != nil {
		share.Done = run.Complete
		if run.Cluster == cluster {
			share.Replicas = 1
		}
	}
	return share
}
