package decide

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/decide/placement"
)

// Why a run is still Queued, with nothing wrong.
const (
	reasonQueued    = "Queued"
	reasonSuspended = "Suspended"
)

// passes reports whether a Problem of a run may go away by itself.
func passes(reason string) bool {
	return slices.Contains([]string{ReasonProgressing, reasonQueued, reasonSuspended, placement.ReasonNoCapacity}, reason)
}

// start gives a queued run its cluster, or returns the Problem that it waits for.
func (p *runPass) start() error {
	if p.Run.Spec.Suspend {
		return &kinds.Problem{Reason: reasonSuspended, Message: "suspended before its start"}
	}
	// A run that was restored without its status goes back to its cluster, which knows how far it has come.
	for _, name := range slices.Sorted(maps.Keys(p.Assignments)) {
		if p.Assignments[name].Runs() && !p.Assignments[name].recalled() {
			p.stored = p.Assignments[name]
			p.settle(name)
			return nil
		}
	}
	if turn, err := p.Turn(); err != nil || !turn {
		return cmp.Or[error](err, &kinds.Problem{Reason: reasonQueued, Message: "waiting for earlier runs of " + p.Run.Spec.WorkflowName})
	}
	chosen, err := p.choose(nil, p.status.PassedOver)
	if _, waits := errors.AsType[*kinds.Problem](err); waits && len(p.status.PassedOver) > 0 {
		// To wait on a cluster that could not start it is better than to wait on none.
		chosen, err = p.choose(nil, nil)
	}
	if err == nil && !chosen {
		err = &kinds.Problem{Reason: placement.ReasonNoMatchingCluster, Message: "no cluster can take it"}
	}
	return err
}

func (p *runPass) settle(cluster string) {
	p.status.Cluster, p.status.Phase, p.status.StartedAt = cluster, v1alpha1.RunRunning, new(metav1.NewTime(p.Now).Rfc3339Copy())
}

// move takes a run that has opted in away from its cluster, once placement would fail a replica over.
func (p *runPass) move() (bool, error) {
	if p.Frozen == nil || p.Frozen.Settings.Failover == nil || p.Run.Spec.Cancel {
		return false, nil
	}
	for i, step := range p.status.Steps {
		// Steps that had failed would run again after their clean-up.
		if i < len(p.Frozen.Steps) && p.Frozen.Steps[i].Finally && step.Phase != v1alpha1.StepPending {
			return false, nil
		}
	}
	current := map[string]placement.Current{}
	if p.stored != nil {
		current[p.status.Cluster] = placement.Current{Share: p.stored.Record.Share}
	}
	moved, err := p.choose(current, nil)
	if _, waits := errors.AsType[*kinds.Problem](err); waits {
		return false, nil
	}
	if moved {
		p.stored = nil
		p.resetSteps()
	}
	return moved, err
}

// resetSteps forgets all that the run's last cluster has said of the steps, but for their success.
func (p *runPass) resetSteps() {
	for i, step := range p.status.Steps {
		if step.Phase != v1alpha1.StepSucceeded {
			p.status.Steps[i] = v1alpha1.StepStatus{Name: step.Name, Phase: v1alpha1.StepPending}
		}
	}
}

// choose gives the run a cluster other than its present one, if placement finds one.
func (p *runPass) choose(current map[string]placement.Current, shunned []string) (chosen bool, err error) {
	decision, demand, err := p.place(current, shunned)
	if err != nil {
		return false, err
	}
	if name := p.destination(decision); name != "" {
		p.record = &Record{Share: decision.Shares[name], Pods: Pods(demand, p.Clusters)(name)}
		p.settle(name)
		return true, nil
	}
	if problem := decision.Problem; problem != nil {
		return false, &kinds.Problem{Reason: problem.Reason, Message: problem.Message}
	}
	return false, nil
}

// destination names the cluster other than the present one that a decision takes, if there is one.
func (p *runPass) destination(decision placement.Decision) string {
	for name, share := range decision.Shares {
		if share.Active && name != p.status.Cluster {
			return name
		}
	}
	return ""
}

// place asks placement for one cluster, among those that have all the run's pools and no earlier copy of it.
func (p *runPass) place(current map[string]placement.Current, shunned []string) (decision placement.Decision, demand assignment.Demand, err error) {
	spec := ptr.Deref(p.Frozen.Settings.Placement, v1alpha1.SinglePlacement{})
	among := slices.DeleteFunc(slices.Clone(p.Clusters), func(c *placement.Cluster) bool {
		return c.Name != p.status.Cluster && (p.Assignments[c.Name] != nil || slices.Contains(shunned, c.Name))
	})
	for _, pool := range p.Frozen.Pools() {
		offer, err := p.Offer(pool)
		if err == nil {
			err = offer.check(pool, p.Run.Namespace)
		}
		if err != nil {
			return decision, demand, err
		}
		spec.Tolerations = slices.Concat(spec.Tolerations, offer.Pool.Policy().Placement.Tolerations)
		if among = offer.hosts(among); len(among) == 0 {
			return decision, demand, offer.problem(fmt.Sprintf("no cluster has the pool %s and all the others that it needs", pool))
		}
		// If no cluster has a node for a worker, the run goes to one all the same, where the pool says what is wrong.
		able := slices.DeleteFunc(slices.Clone(among), func(c *placement.Cluster) bool { return c.Name != p.status.Cluster && offer.barren(c) })
		if len(able) > 0 {
			among = able
		}
	}
	whole, err := p.Whole()
	if err != nil {
		return decision, demand, err
	}
	request := placement.Request{Key: p.id.String(), Demand: whole.Demand(p.Run), Current: current, Now: p.Now}
	request.Placement.Placement = v1alpha1.Placement{Match: spec.Match, Prefer: spec.Prefer, Tolerations: spec.Tolerations, Count: new(int32(1))}
	if failover := p.Frozen.Settings.Failover; failover != nil {
		request.Placement.Failover = &v1alpha1.Failover{Mode: v1alpha1.FailoverAlways, After: failover.After, Failback: v1alpha1.FailbackNever}
	}
	if decision, err = p.Place(among, request); err == nil {
		p.reached(decision.RecheckAt)
	}
	return decision, request.Demand, err
}
