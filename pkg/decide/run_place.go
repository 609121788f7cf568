package decide

import (
	"fmt"
	"maps"
	"slices"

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

// choose gives a queued run its cluster, or returns the Problem that it waits for.
func (r *run) choose() error {
	if r.object.Spec.Suspend {
		return &kinds.Problem{Reason: reasonSuspended, Message: "suspended before its start"}
	}
	// A run that was restored without its status goes back to its cluster, which knows how far it has come.
	for _, name := range slices.Sorted(maps.Keys(r.Assignments)) {
		if r.Assignments[name].Runs() && !r.Assignments[name].recalled() {
			r.stored = r.Assignments[name]
			r.settle(name)
			return nil
		}
	}
	if r.world.Turn == nil {
		r.outcome.Missing.Turn = true
		return errMissing
	}
	if !*r.world.Turn {
		return &kinds.Problem{Reason: reasonQueued, Message: "waiting for earlier runs of " + r.object.Spec.WorkflowName}
	}
	if err := r.fitsQuota(); err != nil {
		return err
	}
	chosen, err := r.takeCluster(nil, r.status.PassedOver)
	if kinds.IsProblem(err) && len(r.status.PassedOver) > 0 {
		// It is better to wait on a cluster that could not start the run before than to have no cluster.
		chosen, err = r.takeCluster(nil, nil)
	}
	if err == nil && !chosen {
		err = &kinds.Problem{Reason: placement.ReasonNoMatchingCluster, Message: "no cluster can take it"}
	}
	return err
}

func (r *run) settle(cluster string) {
	r.status.Cluster, r.status.Phase, r.status.StartedAt = cluster, v1alpha1.RunRunning, r.timestamp()
}

// failOver takes a run that has opted in away from a failed cluster, once placement would fail a replica over.
func (r *run) failOver() (bool, error) {
	if r.world.Frozen == nil || r.world.Frozen.Settings.Failover == nil || r.object.Spec.Cancel {
		return false, nil
	}
	for i, step := range r.status.Steps {
		// Once a finally step has begun to clean up, a move would run the failed steps again after that clean-up.
		if i < len(r.world.Frozen.Steps) && r.world.Frozen.Steps[i].Finally && step.Phase != v1alpha1.StepPending {
			return false, nil
		}
	}
	current := map[string]placement.Current{}
	if r.stored != nil {
		current[r.status.Cluster] = placement.Current{Share: r.stored.Record.Share}
	}
	moved, err := r.takeCluster(current, nil)
	if kinds.IsProblem(err) {
		return false, nil
	}
	if moved {
		r.stored = nil
		r.resetSteps()
	}
	return moved, err
}

// resetSteps forgets all that the run's last cluster has said of the steps, but for their success.
func (r *run) resetSteps() {
	for i, step := range r.status.Steps {
		if step.Phase != v1alpha1.StepSucceeded {
			r.status.Steps[i] = v1alpha1.StepStatus{Name: step.Name, Phase: v1alpha1.StepPending}
		}
	}
}

// takeCluster gives the run a cluster other than its present one, if placement finds one.
func (r *run) takeCluster(current map[string]placement.Current, passedOver []string) (chosen bool, err error) {
	decision, demand, err := r.place(current, passedOver)
	if err != nil {
		return false, err
	}
	if name := r.destination(decision); name != "" {
		r.record = &assignment.Record{Share: decision.Shares[name], Pods: r.pods(demand)(name)}
		r.settle(name)
		return true, nil
	}
	if problem := decision.Problem; problem != nil && len(r.unapproved) > 0 {
		return false, &kinds.Problem{Reason: string(v1alpha1.HoldAwaitingApproval), Message: problem.Message}
	} else if problem != nil {
		return false, &kinds.Problem{Reason: problem.Reason, Message: problem.Message}
	}
	return false, nil
}

func (r *run) steps() (*assignment.Frozen, error) {
	switch {
	case r.world.Steps == nil:
		r.outcome.Missing.Steps = true
		return nil, errMissing
	case r.world.Steps.Problem != nil:
		return nil, r.world.Steps.Problem
	}
	return r.world.Steps.Value, nil
}

// destination names the cluster other than the present one that a decision takes, if there is one.
func (r *run) destination(decision placement.Decision) string {
	for name, share := range decision.Shares {
		if share.Active && name != r.status.Cluster {
			return name
		}
	}
	return ""
}

// place asks placement for one cluster, among those that have all the run's pools and no earlier copy of it.
func (r *run) place(current map[string]placement.Current, passedOver []string) (decision placement.Decision, demand assignment.Demand, err error) {
	spec := ptr.Deref(r.world.Frozen.Settings.Placement, v1alpha1.SinglePlacement{})
	among := slices.DeleteFunc(slices.Clone(r.Clusters), func(c *placement.Cluster) bool {
		return c.Name != r.status.Cluster && (r.Assignments[c.Name] != nil || slices.Contains(passedOver, c.Name))
	})
	for _, name := range r.world.Frozen.Pools() {
		var pool Pool
		if pool, among, err = r.narrow(name, among, &spec); err != nil {
			return decision, demand, err
		}
		if len(among) == 0 {
			return decision, demand, pool.noCluster(fmt.Sprintf("no cluster has the pool %s and all the others that it needs", name))
		}
		// If no cluster has a node for a worker, the run goes to one all the same, where the pool says what is wrong.
		able := slices.DeleteFunc(slices.Clone(among), func(c *placement.Cluster) bool { return c.Name != r.status.Cluster && pool.cannotStart(c) })
		if len(able) > 0 {
			among = able
		}
	}
	steps, err := r.steps()
	if err != nil {
		return decision, demand, err
	}
	demand = kinds.RunDemand(steps, r.object)
	request := placement.Request{Key: r.id.String(), Demand: demand, Current: current, NamespaceLabels: r.NamespaceLabels, Unable: r.lacksApproval, Now: r.Now}
	request.Placement = v1alpha1.Placement{Match: spec.Match, Prefer: spec.Prefer, Tolerations: spec.Tolerations, Count: new(int32(1))}
	if failover := r.world.Frozen.Settings.Failover; failover != nil {
		request.Placement.Failover = &v1alpha1.Failover{Mode: v1alpha1.FailoverAlways, After: failover.After, Failback: v1alpha1.FailbackNever}
	}
	decision = r.outcome.place(&r.Situation, among, request)
	if r.outcome.Missing.Reserved {
		err = errMissing
	}
	return decision, demand, err
}
