package dispatch

import (
	"context"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/decide"
	"nave.dev/nave/pkg/decide/kinds"
)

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
	found, err := p.watchedHub(ctx).Find(ctx, []kinds.Source{{Kind: secrets, Namespace: p.id.Namespace, Name: webhook.SecretName}})
	if err != nil || (len(found) > 0 && textOf(found[0], "data", webhook.Key) != "") {
		return nil, err
	}
	return &kinds.Problem{Reason: kinds.ReasonSourceMissing, Message: fmt.Sprintf(
		"webhook: the hub has no Secret %s with a value for %s, so every delivery is refused", webhook.SecretName, webhook.Key)}, nil
}
