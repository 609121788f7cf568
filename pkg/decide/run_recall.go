package decide

import (
	"errors"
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

// considerRecall asks for the run back once placement would spill a replica in its place.
func (p *runPass) considerRecall() error {
	if p.Frozen == nil || p.stored == nil || p.stored.Phase() == "" || p.stored.Phase() == v1alpha1.PhaseRewound {
		return nil
	}
	record := p.stored.Record
	record.Recall, p.record = false, &record
	unit, _ := p.stored.unit(assignment.UnitSteps)
	waits := unit.Scheduled == 0 && unit.Unschedulable+unit.OverQuota > 0
	if !waits || p.Run.Spec.Cancel || p.Run.Spec.Suspend || len(p.status.PassedOver) >= maxPassedOver {
		return nil
	}
	current := placement.Current{Share: record.Share, Units: map[string]placement.Observed{assignment.UnitSteps: observedOf(unit)}}
	decision, _, err := p.place(map[string]placement.Current{p.status.Cluster: current}, p.status.PassedOver)
	if _, stays := errors.AsType[*kinds.Problem](err); stays {
		return nil
	} else if err != nil {
		return err
	}
	if record.Recall = p.destination(decision) != ""; !record.Recall && decision.Shares[p.status.Cluster].Active {
		// The share remembers since when the run has waited.
		record.Share = decision.Shares[p.status.Cluster]
	}
	return nil
}

// requeue takes a run off the cluster that has given it back. It keeps its turn if another cluster takes it at once.
func (p *runPass) requeue() error {
	from := p.status.Cluster
	p.outcome.Events = append(p.outcome.Events, kinds.Event{Warning: true, Reason: assignment.ReasonRecalled, Message: fmt.Sprintf("Left %s, which could start no step", from)})
	if !slices.Contains(p.status.PassedOver, from) && len(p.status.PassedOver) < maxPassedOver {
		p.status.PassedOver = append(p.status.PassedOver, from)
	}
	p.stored, p.status.Cluster, p.status.Phase, p.status.StartedAt = nil, "", v1alpha1.RunQueued, nil
	p.resetSteps()
	if p.Frozen == nil || p.Run.Spec.Cancel || p.Run.Spec.Suspend {
		return nil
	}
	_, err := p.choose(nil, p.status.PassedOver)
	if _, waits := errors.AsType[*kinds.Problem](err); waits {
		return nil
	}
	return err
}
