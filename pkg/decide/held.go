package decide

import (
	"slices"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/decide/revision"
)

// Holdings lists the orders for a resource that spokes keep running and this hub did not give, as after its restore.
func (s *Situation) Holdings(id v1alpha1.ResourceID) (holdings []revision.Holding) {
	key := id.String()
	for _, cluster := range s.Clusters {
		order, holds := cluster.Orphan(key)
		switch stored := s.Assignments[cluster.Name]; stored.Phase() {
		case "":
		case v1alpha1.PhaseRewound:
			order, holds = *stored.Status.Held, stored.Status.Held.Revision != ""
		default:
			holds = false
		}
		if holds {
			holdings = append(holdings, revision.Holding{Cluster: cluster.Name, HeldOrder: order})
		}
	}
	return holdings
}

// holdsUnknown reports whether the cluster runs content that this hub has never seen, and has an agent that is new enough to
// keep that content's data when told to.
func (a *Assignment) holdsUnknown() bool {
	return a.Phase() == v1alpha1.PhaseRewound && a.Status.Held.Described
}

// mayOverrule reports whether a resume may replace the order that a cluster holds. It may not if that could delete the last copy
// of generated values, run a Once Job again or start a second copy of a singleton. The status then says what to do first.
func (d *decision) mayOverrule(cluster string, stored *Assignment) bool {
	if problem := d.runsElsewhere(cluster, stored); problem != nil {
		d.complain(problem)
		return false
	}
	if problem := d.closedToOverruling(cluster, stored); problem != nil {
		d.complain(problem)
		return false
	}
	if stored.Phase() != v1alpha1.PhaseRewound || d.History.Get(stored.Status.Held.Revision) != nil || stored.Status.Held.Revision == "" {
		return true
	}
	if !stored.Status.Held.Described && len(d.target.Demand.Once) > 0 {
		d.complain(&kinds.Problem{Reason: assignment.ReasonAgentTooOld, Message: cluster +
			" keeps to another order and does not say which Once Jobs have run, so a resume does not overrule it; upgrade its agent with `nave join " +
			cluster + " --spoke-kubeconfig FILE`"})
		return false
	}
	problem := d.Draft.Endangers(d.Resource.ID(), revision.Holding{Cluster: cluster, HeldOrder: *stored.Status.Held})
	d.complain(problem)
	return problem == nil
}

// closedToOverruling returns a Problem if a cluster that keeps to another revision than it is ordered to run is frozen or outside
// its windows.
func (d *decision) closedToOverruling(name string, stored *Assignment) *kinds.Problem {
	if !stored.Runs() || stored.Phase() != v1alpha1.PhaseRewound || stored.Status.Held.Revision == stored.Spec.Revision {
		return nil
	}
	held := d.holdOn(d.cluster(name))
	if held == nil {
		return nil
	}
	d.outcome.recheckAt(held.Until)
	return &kinds.Problem{Reason: reasonRewound, Message: name + " keeps to another order, and a resume does not overrule it while it " + held.Message}
}

// learnOnceJobs takes in what spokes know of the newest revision's Once Jobs, which a restored hub may have forgotten.
func (d *decision) learnOnceJobs() {
	if len(d.target.Demand.Once) == 0 {
		return
	}
	for _, holding := range d.Holdings(d.Resource.ID()) {
		units := d.renderedFor(d.target, d.cluster(holding.Cluster)).Units
		for _, held := range holding.OnceJobs {
			i := slices.IndexFunc(d.target.Demand.Once, func(job assignment.Once) bool { return job.Name == held.Name })
			if i >= 0 && held.Content == units[held.Name] {
				d.learnOnceJob(d.target.Demand.Once[i], holding.Cluster, held)
			}
		}
	}
}

func (d *decision) learnOnceJob(job assignment.Once, cluster string, held v1alpha1.HeldJob) {
	if d.runOf(job) == nil {
		// A resume gives up a run whose end nobody will report.
		if !held.Complete && d.resuming(d.status.Resumed) && !d.outcome.Placement.Shares[cluster].Active {
			return
		}
		d.status.OnceJobs = append(d.status.OnceJobs, v1alpha1.OnceJob{Name: job.Name, Content: job.Content})
	}
	run := d.runOf(job)
	// A cluster that has refused its order has not started the Job for this hub.
	started := run.Cluster != "" && d.Assignments[run.Cluster].Phase() != v1alpha1.PhaseRewound
	if held.Here && (held.Complete || !started) {
		run.Cluster = cluster
	}
	run.Complete = run.Complete || held.Complete
}
