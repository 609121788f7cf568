package decide

import (
	"fmt"
	"slices"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/decide/placement"
)

// maxPassedOver is how many clusters a run leaves before its own steps are taken to be at fault.
const maxPassedOver = 5

// A run that its cluster cannot start is placed again in three steps, so that no step can run twice. The hub asks for the run
// back. The spoke makes sure that no step has started or ever will, and says so. Only then does the hub choose again.

// recalled reports whether the spoke has given the run back.
func (a *Assignment) recalled() bool {
	return a.Runs() && a.Phase() == v1alpha1.PhaseFailed && a.Status.Reason == assignment.ReasonRecalled
}

// considerRecall asks for the run back once it has waited as long as an unschedulable replica would before it moves, and another
// cluster can take it.
func (r *run) considerRecall() error {
	if r.world.Frozen == nil || r.stored == nil || r.stored.Phase() == "" || r.stored.Phase() == v1alpha1.PhaseRewound {
		return nil
	}
	record := r.stored.Record
	record.Recall, r.record = false, &record
	unit, _ := r.stored.unit(assignment.UnitSteps)
	waits := unit.Scheduled == 0 && unit.Unschedulable+unit.OverQuota > 0
	if !waits || r.object.Spec.Cancel || r.object.Spec.Suspend || len(r.status.PassedOver) >= maxPassedOver {
		return nil
	}
	current := placement.Current{Share: record.Share, Units: map[string]placement.Observed{assignment.UnitSteps: observedOf(unit)}}
	decision, _, err := r.place(map[string]placement.Current{r.status.Cluster: current}, r.status.PassedOver)
	if kinds.IsProblem(err) {
		return nil
	} else if err != nil {
		return err
	}
	record.Recall = r.destination(decision) != ""
	if !record.Recall && decision.Shares[r.status.Cluster].Active {
		// The share remembers since when the run has waited.
		record.Share = decision.Shares[r.status.Cluster]
	}
	return nil
}

// requeue takes a run off the cluster that has given it back. It keeps its turn if another cluster takes it at once.
func (r *run) requeue() error {
	from := r.status.Cluster
	r.warn(assignment.ReasonRecalled, fmt.Sprintf("Left %s, which could start no step", from))
	if !slices.Contains(r.status.PassedOver, from) && len(r.status.PassedOver) < maxPassedOver {
		r.status.PassedOver = append(r.status.PassedOver, from)
	}
	r.stored, r.status.Cluster, r.status.Phase, r.status.StartedAt = nil, "", v1alpha1.RunQueued, nil
	r.resetSteps()
	if r.world.Frozen == nil || r.object.Spec.Cancel || r.object.Spec.Suspend {
		return nil
	}
	_, err := r.takeCluster(nil, r.status.PassedOver)
	if kinds.IsProblem(err) {
		return nil
	}
	return err
}
