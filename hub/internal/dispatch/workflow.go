package dispatch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/internal/decide"
	"nave.dev/nave/internal/revision"
	"nave.dev/nave/internal/wire"
	"nave.dev/nave/pkg/kinds"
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
	return v1alpha1.ResourceID{Kind: wire.KindWorkflowRun, Namespace: namespace, Name: name}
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
	workflow := v1alpha1.ResourceID{Kind: wire.KindWorkflow, Namespace: run.GetNamespace(), Name: textOf(run, "spec", "workflowName")}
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

// decodeWorkflow returns, with a Problem, a Workflow without its spec.
func decodeWorkflow(object *unstructured.Unstructured) (*v1alpha1.Workflow, *kinds.Problem) {
	workflow := &v1alpha1.Workflow{}
	err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, workflow)
	if err == nil {
		return workflow, nil
	}
	bare, workflow := object.DeepCopy(), &v1alpha1.Workflow{}
	delete(bare.Object, "spec")
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(bare.Object, workflow)
	// Its history must not be cut to the default meanwhile.
	workflow.Spec.HistoryLimit = new(int32(1<<31 - 1))
	return workflow, &kinds.Problem{Reason: kinds.ReasonInvalidSpec, Message: "the Workflow's spec cannot be read: " + err.Error()}
}

// workflow is a pass over a Workflow. One that is gone still has a queue, since its runs have their own steps.
func (p *pass) workflow(ctx context.Context) error {
	p.sources.forget(p.id)
	runs, err := p.runsOf(ctx, p.id.Namespace, p.id.Name)
	if err != nil {
		return err
	}
	var limit *int32
	if p.object != nil {
		limit = limitOf(p.object)
	}
	for _, name := range decide.Due(runs, limit) {
		p.queue.Add(runID(p.id.Namespace, name))
	}
	if p.object == nil || p.object.GetDeletionTimestamp() != nil {
		p.memos.forget(p.id)
		return nil
	}
	world := decide.WorkflowWorld{Runs: runs, Now: p.world.Now}
	if world.Workflow, world.Problem = decodeWorkflow(p.object); world.Workflow.Spec.Webhook != nil {
		if world.Problem, err = p.checkWebhookSecret(ctx, world.Workflow.Spec.Webhook); err != nil {
			return err
		}
	}
	world.Workflow.Status.Usage = p.usageOfRuns(p.id.Namespace, runs)
	outcome := decide.Workflow(world)
	p.recheckAt(outcome.RecheckAt)
	if err := p.fire(ctx, outcome); err != nil {
		return err
	}
	if err := p.storeStatus(ctx, world.Workflow, outcome.Events); err != nil {
		return err
	}
	var failures []error
	for _, name := range outcome.Discard {
		failures = append(failures, client.IgnoreNotFound(p.live.Delete(ctx, p.namedRun(name))))
	}
	return errors.Join(failures...)
}

func (p *pass) namedRun(name string) *v1alpha1.WorkflowRun {
	return &v1alpha1.WorkflowRun{ObjectMeta: metav1.ObjectMeta{Namespace: p.id.Namespace, Name: name}}
}

// fire edits the spec of no run but those that the schedule has made.
func (p *pass) fire(ctx context.Context, outcome decide.WorkflowOutcome) error {
	for _, name := range outcome.Cancel {
		cancel := client.RawPatch(types.MergePatchType, []byte(`{"spec":{"cancel":true}}`))
		if err := p.live.Patch(ctx, p.namedRun(name), cancel); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("cancel the run %s: %w", name, err)
		}
	}
	if outcome.Start == "" {
		return nil
	}
	run := p.namedRun(outcome.Start)
	run.Labels, run.Spec.WorkflowName = map[string]string{v1alpha1.LabelTrigger: v1alpha1.TriggerSchedule}, p.id.Name
	if err := p.live.Create(ctx, run); client.IgnoreAlreadyExists(err) != nil {
		return fmt.Errorf("start the run %s: %w", run.Name, err)
	}
	return nil
}

func (p *pass) checkWebhookSecret(ctx context.Context, webhook *v1alpha1.Webhook) (*kinds.Problem, error) {
	hub := revision.Hub{Client: p.live, Watch: func(source kinds.Source) error { return p.watchSource(ctx, p.id, source) }}
	found, err := hub.Find(ctx, []kinds.Source{{Kind: secrets, Namespace: p.id.Namespace, Name: webhook.SecretName}})
	if err != nil || (len(found) > 0 && textOf(found[0], "data", webhook.Key) != "") {
		return nil, err
	}
	return &kinds.Problem{Reason: kinds.ReasonSourceMissing, Message: fmt.Sprintf(
		"webhook: the hub has no Secret %s with a value for %s, so every delivery is refused", webhook.SecretName, webhook.Key)}, nil
}
