package decide

import (
	"context"
	"slices"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/decide/revision"
)

// Holdings lists the orders for the resource that spokes keep running and this hub did not give, as after its restore.
func (w World) Holdings() (holdings []revision.Holding) {
	key := w.Resource.ID().String()
	for _, cluster := range w.Clusters {
		order, holds := cluster.Orphan(key)
		switch stored := w.Assignments[cluster.Name]; stored.Phase() {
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

// holdsUnknown reports whether the cluster keeps to content that this hub has never seen, and its agent is new enough to be
// told to keep the data in that.
func (a *Assignment) holdsUnknown() bool {
	return a.Phase() == v1alpha1.PhaseRewound && a.Status.Held.Described
}

// mayOverrule reports whether a resume may replace the order that a cluster keeps to. It may not while that could delete the
// last copy of generated values or run a Once Job again, and the pass then says what to do first.
func (p *pass) mayOverrule(cluster string, stored *Assignment) bool {
	if stored.Phase() != v1alpha1.PhaseRewound || p.History.Get(stored.Status.Held.Revision) != nil || stored.Status.Held.Revision == "" {
		return true
	}
	if !stored.Status.Held.Described && len(p.target.Demand.Once) > 0 {
		p.complain(&kinds.Problem{Reason: assignment.ReasonAgentTooOld, Message: cluster +
			" keeps to another order and does not say which Once Jobs have run, so a resume does not overrule it; upgrade its agent with `nave join " +
			cluster + " --spoke-kubeconfig FILE`"})
		return false
	}
	problem := p.Draft.Endangers(p.Resource.ID(), revision.Holding{Cluster: cluster, HeldOrder: *stored.Status.Held})
	p.complain(problem)
	return problem == nil
}

// learnOnceJobs takes in what spokes know of the newest revision's Once Jobs, and this hub may never have heard.
func (p *pass) learnOnceJobs(ctx context.Context) error {
	if len(p.target.Demand.Once) == 0 {
		return nil
	}
	for _, holding := range p.Holdings() {
		facts, err := p.factsFor(ctx, p.target, clusterNamed(p.Clusters, holding.Cluster))
		if err != nil && !isProblem(err) {
			return err
		}
		for _, held := range holding.OnceJobs {
			i := slices.IndexFunc(p.target.Demand.Once, func(job assignment.Once) bool { return job.Name == held.Name })
			if i >= 0 && held.Content == facts.Units[held.Name] {
				p.learnOnceJob(p.target.Demand.Once[i], holding.Cluster, held)
			}
		}
	}
	return nil
}

func (p *pass) learnOnceJob(job assignment.Once, cluster string, held v1alpha1.HeldJob) {
	if p.runOf(job) == nil {
		// A resume gives up a run whose end nobody will report.
		if !held.Complete && p.resuming(p.status.Resumed) && !p.outcome.Placement.Shares[cluster].Active {
			return
		}
		p.status.OnceJobs = append(p.status.OnceJobs, v1alpha1.OnceJob{Name: job.Name, Content: job.Content})
	}
	run := p.runOf(job)
	// A cluster that has refused its order has not started the Job for this hub.
	started := run.Cluster != "" && p.Assignments[run.Cluster].Phase() != v1alpha1.PhaseRewound
	if held.Here && (held.Complete || !started) {
		run.Cluster = cluster
	}
	run.Complete = run.Complete || held.Complete
}
