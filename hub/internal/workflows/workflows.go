// Package workflows is the controller of Workflows. A Workflow goes to no cluster: its runs do, through dispatch. This starts
// its scheduled runs, wakes the queued runs whose turn has come, deletes old runs, and writes its status.
package workflows

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/hub/internal/dispatch"
	"nave.dev/nave/hub/internal/writeback"
	"nave.dev/nave/pkg/decide"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/gather"
	"nave.dev/nave/pkg/pace"
)

var secrets = corev1.SchemeGroupVersion.WithKind("Secret")

type reconciler struct {
	*writeback.Writer
	dispatcher *dispatch.Dispatcher
	clock      clock.PassiveClock
	queue      dispatch.Queue
	// working bounds the workers of each tenant.
	working *pace.Turns[string, v1alpha1.ResourceID]
}

// Reconcile implements reconcile.TypedReconciler.
func (r *reconciler) Reconcile(ctx context.Context, id v1alpha1.ResourceID) (reconcile.Result, error) {
	ctx = log.IntoContext(ctx, log.FromContext(ctx).WithValues("resource", id.String()))
	defer r.working.End(id)
	if !r.working.Take(dispatch.TenantOf(id), id) {
		return reconcile.Result{}, nil
	}
	now := r.clock.Now()
	workflow, err := r.Open(ctx, id, now)
	if err == nil {
		err = r.reconcile(ctx, workflow, now)
	}
	return workflow.Finish(ctx, err)
}

// reconcile also serves the queue of a Workflow that is gone, since its runs have their own copy of the steps.
func (r *reconciler) reconcile(ctx context.Context, workflow *writeback.Object, now time.Time) error {
	id := workflow.ID
	runs, err := r.dispatcher.RunsOf(ctx, id)
	if err != nil {
		return err
	}
	r.dispatcher.WakeRuns(id.Namespace, decide.Due(runs, decide.RunLimit(workflow.Stored)))
	if workflow.Stored == nil || workflow.Deleting() {
		return nil
	}
	world := decide.WorkflowWorld{Runs: runs, Usage: r.dispatcher.UsageOfRuns(id.Namespace, runs), Now: now}
	world.Workflow, world.Problem = kinds.DecodeWorkflow(workflow.Stored)
	if webhook := world.Workflow.Spec.Webhook; webhook != nil {
		if world.Problem, err = r.checkSecret(ctx, id.Namespace, webhook); err != nil {
			return err
		}
	}
	outcome := decide.Workflow(world)
	if !outcome.RecheckAt.IsZero() {
		r.queue.AddAfter(id, max(outcome.RecheckAt.Sub(now), time.Millisecond))
	}
	if err := r.trigger(ctx, id, outcome); err != nil {
		return err
	}
	if err := workflow.StoreStatus(ctx, outcome.Workflow, outcome.Events); err != nil {
		return err
	}
	var failures []error
	for _, name := range outcome.Discard {
		failures = append(failures, client.IgnoreNotFound(r.Live.Delete(ctx, runNamed(id, name))))
	}
	return errors.Join(failures...)
}

func runNamed(workflow v1alpha1.ResourceID, name string) *v1alpha1.WorkflowRun {
	return &v1alpha1.WorkflowRun{ObjectMeta: metav1.ObjectMeta{Namespace: workflow.Namespace, Name: name}}
}

// trigger cancels and starts scheduled runs. It edits no run that the schedule has not made.
func (r *reconciler) trigger(ctx context.Context, workflow v1alpha1.ResourceID, outcome decide.WorkflowOutcome) error {
	for _, name := range outcome.Cancel {
		cancel := client.RawPatch(types.MergePatchType, []byte(`{"spec":{"cancel":true}}`))
		if err := r.Live.Patch(ctx, runNamed(workflow, name), cancel); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("cancel the run %s: %w", name, err)
		}
	}
	if outcome.Start == "" {
		return nil
	}
	run := runNamed(workflow, outcome.Start)
	run.Labels, run.Spec.WorkflowName = map[string]string{v1alpha1.LabelTrigger: v1alpha1.TriggerSchedule}, workflow.Name
	if err := r.Live.Create(ctx, run); client.IgnoreAlreadyExists(err) != nil {
		return fmt.Errorf("start the run %s: %w", run.Name, err)
	}
	return nil
}

func (r *reconciler) checkSecret(ctx context.Context, namespace string, webhook *v1alpha1.Webhook) (*kinds.Problem, error) {
	found, err := (&gather.Loader{Hub: r.Live}).Find(ctx, []kinds.Source{{Kind: secrets, Namespace: namespace, Name: webhook.SecretName}})
	if err != nil {
		return nil, err
	}
	for _, secret := range found {
		if value, _, _ := unstructured.NestedString(secret.Object, "data", webhook.Key); value != "" {
			return nil, nil
		}
	}
	return &kinds.Problem{Reason: kinds.ReasonSourceMissing, Message: fmt.Sprintf(
		"webhook: the hub has no Secret %s with a value for %s, so every delivery is refused", webhook.SecretName, webhook.Key)}, nil
}
