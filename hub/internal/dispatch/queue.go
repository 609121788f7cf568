package dispatch

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide"
)

const (
	// byWorkflow indexes runs by the name of their Workflow.
	byWorkflow = "workflow"
	// annotationTicket holds the resource version that a run was first seen with. It is a stored format.
	annotationTicket = "nave.dev/ticket"
)

func workflowKeys(object client.Object) []string {
	if run, is := object.(*unstructured.Unstructured); is {
		return []string{textOf(run, "spec", "workflowName")}
	}
	return nil
}

func textOf(object *unstructured.Unstructured, path ...string) string {
	value, _, _ := unstructured.NestedString(object.Object, path...)
	return value
}

func limitOf(workflow *unstructured.Unstructured) *int32 {
	if limit, set, _ := unstructured.NestedInt64(workflow.Object, "spec", "maxConcurrentRuns"); set {
		return new(int32(limit))
	}
	return nil
}

// entryOf reads the few fields of a run that its Workflow goes by. Decoding all the steps of all the runs would cost more.
func entryOf(run *unstructured.Unstructured) decide.RunEntry {
	entry := decide.RunEntry{
		Name: run.GetName(), Created: run.GetCreationTimestamp().Time, Going: run.GetDeletionTimestamp() != nil,
		Ticket:  cmp.Or(textOf(run, "metadata", "annotations", annotationTicket), run.GetResourceVersion()),
		Trigger: textOf(run, "metadata", "labels", v1alpha1.LabelTrigger),
		Phase:   v1alpha1.RunPhase(textOf(run, "status", "phase")),
		Started: textOf(run, "status", "cluster") != "",
	}
	entry.Finished, _ = time.Parse(time.RFC3339, textOf(run, "status", "finishedAt"))
	suspended, _, _ := unstructured.NestedBool(run.Object, "spec", "suspend")
	conditions, _, _ := unstructured.NestedSlice(run.Object, "status", "conditions")
	for _, condition := range conditions {
		fields, _ := condition.(map[string]any)
		entry.Stalled = entry.Stalled || (fields["type"] == v1alpha1.ConditionStalled && fields["status"] == string(metav1.ConditionTrue))
	}
	entry.Aside = suspended || entry.Going || entry.Stalled
	return entry
}

func runID(namespace, name string) v1alpha1.ResourceID {
	return v1alpha1.ResourceID{Kind: assignment.KindWorkflowRun, Namespace: namespace, Name: name}
}

func (r *reconciler) runsOf(ctx context.Context, namespace, workflow string) ([]decide.RunEntry, error) {
	runs := &unstructured.UnstructuredList{}
	runs.SetGroupVersionKind(runKind.GroupVersionKind())
	if err := r.cache.List(ctx, runs, client.InNamespace(namespace), client.MatchingFields{byWorkflow: workflow}, client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("list the runs of %s: %w", workflow, err)
	}
	entries := make([]decide.RunEntry, len(runs.Items))
	for i := range runs.Items {
		entries[i] = entryOf(&runs.Items[i])
		// The cache may lack the hub's own last write, and the Assignments do not.
		for _, stored := range r.assignments.of(runID(namespace, entries[i].Name)) {
			entries[i].Started = entries[i].Started || stored.Runs()
		}
	}
	return entries, nil
}

// runChanged tells a Workflow of what matters to it in a change to one of its runs.
func (r *reconciler) runChanged(before, after *unstructured.Unstructured) {
	run := cmp.Or(after, before)
	workflow := v1alpha1.ResourceID{Kind: assignment.KindWorkflow, Namespace: run.GetNamespace(), Name: textOf(run, "spec", "workflowName")}
	usageOf := func(run *unstructured.Unstructured) map[string]any {
		fields, _, _ := unstructured.NestedMap(run.Object, "status", "usage")
		return fields
	}
	switch {
	case before == nil || after == nil || entryOf(before) != entryOf(after):
		r.queue.Add(workflow)
	case !reflect.DeepEqual(usageOf(before), usageOf(after)):
		r.queue.AddAfter(workflow, usageDelay)
	}
}
