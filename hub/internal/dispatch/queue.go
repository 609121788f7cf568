package dispatch

import (
	"context"
	"fmt"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/hub/internal/writeback"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide"
)

// byWorkflow indexes runs by the name of their Workflow.
const byWorkflow = "workflow"

func runID(namespace, name string) v1alpha1.ResourceID {
	return v1alpha1.ResourceID{Kind: assignment.KindWorkflowRun, Namespace: namespace, Name: name}
}

// RunsOf lists a Workflow's runs.
func (d *Dispatcher) RunsOf(ctx context.Context, workflow v1alpha1.ResourceID) ([]decide.RunEntry, error) {
	runs := writeback.UntypedList(assignment.KindWorkflowRun)
	if err := d.cache.List(ctx, runs, client.InNamespace(workflow.Namespace), client.MatchingFields{byWorkflow: workflow.Name}, client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("list the runs of %s: %w", workflow.Name, err)
	}
	entries := make([]decide.RunEntry, len(runs.Items))
	for i := range runs.Items {
		entries[i] = decide.EntryOf(&runs.Items[i])
		// The cache may lack the hub's own last write of the status, and the Assignments do not.
		for _, stored := range d.assignments.of(runID(workflow.Namespace, entries[i].Name)) {
			entries[i].Started = entries[i].Started || stored.Runs()
		}
	}
	return entries, nil
}

// WakeRuns has queued runs reconciled.
func (d *Dispatcher) WakeRuns(namespace string, names []string) {
	for _, name := range names {
		d.queue.Add(runID(namespace, name))
	}
}

// turn implements decide.RunWorld.Turn. It goes by the Workflow's present limit, as long as the Workflow exists.
func (t *task) turn(ctx context.Context, run *v1alpha1.WorkflowRun, frozen *assignment.Frozen) (bool, error) {
	workflow := v1alpha1.ResourceID{Kind: assignment.KindWorkflow, Namespace: run.Namespace, Name: run.Spec.WorkflowName}
	limit, object := frozen.MaxConcurrentRuns, writeback.Untyped(workflow.Kind)
	if t.cache.Get(ctx, client.ObjectKey{Namespace: workflow.Namespace, Name: workflow.Name}, object, client.UnsafeDisableDeepCopy) == nil {
		limit = decide.RunLimit(object)
	}
	if limit == nil {
		return true, nil
	}
	if err := t.turns.startCounting(t.ID, workflow.Kind, workflow.Name); err != nil {
		return false, err
	}
	runs, err := t.RunsOf(ctx, workflow)
	for i := range runs {
		// What has kept this run aside may be over.
		runs[i].Aside = runs[i].Aside && runs[i].Name != run.Name
	}
	return slices.Contains(decide.Due(runs, limit), run.Name), err
}
