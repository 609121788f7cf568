package dispatch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/hub/internal/writeback"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/history"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/manifest"
	"nave.dev/nave/pkg/pace"
)

func (t *task) run(ctx context.Context) (err error) {
	if err := t.joinQueue(ctx); err != nil {
		return err
	}
	run, world := &v1alpha1.WorkflowRun{}, decide.RunWorld{Refusal: t.Refusal()}
	if world.SingleWorld, err = t.beginSingle(ctx, run); err != nil {
		return err
	}
	wasFrozen := len(run.Status.Frozen) > 0
	frozenErr := t.loadFrozen(ctx, run, &world)
	switch {
	case kinds.IsProblem(frozenErr):
		world.Problem, frozenErr = kinds.AsProblem(frozenErr), nil
	case writeback.Refused(frozenErr):
		// The error stays, since nothing but a retry finds out when a quota has been raised.
		world.Problem = &kinds.Problem{Reason: "Refused", Message: "the hub cannot keep its steps: " + frozenErr.Error()}
	case frozenErr != nil:
		return frozenErr
	}

	var outcome decide.SingleOutcome
	err = t.settle(ctx, &world.Situation, func() decide.Actions {
		outcome = decide.Run(world, run)
		return outcome.Actions
	}, func(missing decide.Missing) error {
		return t.loadForRun(ctx, &world, outcome.Object.(*v1alpha1.WorkflowRun), missing)
	})
	// Until the status names the frozen steps, each reconciliation freezes whatever the Workflow has become by then.
	justFrozen := !wasFrozen && world.Frozen != nil
	if errors.Is(err, pace.ErrNotItsTurn) && justFrozen {
		return cmp.Or(t.StoreStatus(ctx, run, nil), err)
	} else if err != nil {
		return err
	}
	outcome.Durable = outcome.Durable || justFrozen
	return errors.Join(writeback.Reported(frozenErr), t.writeSingle(ctx, outcome))
}

// joinQueue gives a new run its finalizer and, in the same write, its place in the queue.
func (t *task) joinQueue(ctx context.Context) error {
	queued := metav1.ObjectMeta{Annotations: t.Stored.GetAnnotations()}
	metav1.SetMetaDataAnnotation(&queued, assignment.AnnotationTicket, cmp.Or(queued.Annotations[assignment.AnnotationTicket], t.Stored.GetResourceVersion()))
	return t.SetFinalizer(ctx, true, kube.Set("/metadata/annotations", queued.Annotations))
}

// loadFrozen gives the world the run's copy of its Workflow, which it makes and stores the first time. The memo keeps only its
// outline. A run that has ended without a copy gets none.
func (t *task) loadFrozen(ctx context.Context, run *v1alpha1.WorkflowRun, world *decide.RunWorld) (err error) {
	var whole *assignment.Frozen
	switch {
	case t.memo.frozen != nil && slices.Equal(t.memo.frozenIn, run.Status.Frozen):
		world.Frozen = t.memo.frozen
		return nil
	case len(run.Status.Frozen) > 0:
		whole, err = t.loader.Thaw(ctx, t.ID, run.Status.Frozen)
	case run.Status.Phase.Ended():
		return nil
	default:
		whole, err = t.freeze(ctx, run)
		t.turns.rendering.End(t.ID)
		if err == nil {
			run.Status.Frozen, err = history.Freeze(ctx, t.live, t.ID, whole)
		}
	}
	if err == nil {
		t.memo.frozen, t.memo.frozenIn = whole.Outline(), run.Status.Frozen
		world.Frozen, world.Steps = t.memo.frozen, &decide.Loaded[*assignment.Frozen]{Value: whole}
	}
	return err
}

// freeze reads the Workflow from the API server: a run that is applied together with an edit must get that edit.
func (t *task) freeze(ctx context.Context, run *v1alpha1.WorkflowRun) (frozen *assignment.Frozen, err error) {
	name, object := run.Spec.WorkflowName, writeback.Untyped(assignment.KindWorkflow)
	t.sources.addWatched(t.ID, kinds.Source{Kind: object.GroupVersionKind(), Namespace: t.ID.Namespace, Name: name})
	if err := t.live.Get(ctx, client.ObjectKey{Namespace: t.ID.Namespace, Name: name}, object); apierrors.IsNotFound(err) {
		return nil, &kinds.Problem{Reason: "WorkflowNotFound", Message: fmt.Sprintf("there is no Workflow %s in the namespace %s", name, t.ID.Namespace)}
	} else if err != nil {
		return nil, fmt.Errorf("read the Workflow %s: %w", name, err)
	}
	workflow, problem := kinds.DecodeWorkflow(object)
	if problem != nil {
		return nil, problem
	}
	found, err := t.loader.Find(ctx, kinds.RunSources(workflow))
	if err != nil {
		return nil, err
	}
	err = t.loader.WithReader(func(reader *manifest.Reader) (err error) {
		frozen, err = kinds.Freeze(reader, workflow, run, found)
		return err
	})
	return frozen, err
}

// loadForRun loads what the decision on a run has found missing. decided is the run with its status so far.
func (t *task) loadForRun(ctx context.Context, world *decide.RunWorld, decided *v1alpha1.WorkflowRun, missing decide.Missing) (err error) {
	switch {
	case missing.Turn:
		world.Turn = new(false)
		*world.Turn, err = t.turn(ctx, decided, world.Frozen)
	case missing.Pools:
		world.Pools, err = t.pools(ctx, world.Frozen.Pools()...)
	case world.Steps == nil && (missing.Steps || missing.Payload != nil):
		world.Steps = &decide.Loaded[*assignment.Frozen]{}
		*world.Steps, err = loaded(t.loader.Thaw(ctx, t.ID, decided.Status.Frozen))
	case missing.Payload != nil && world.Steps.Problem != nil:
		world.Payloads[*missing.Payload] = decide.Loaded[assignment.Encoded]{Problem: world.Steps.Problem}
	case missing.Payload != nil:
		world.Payloads[*missing.Payload], err = loaded(kinds.RenderRun(world.Steps.Value, decided, missing.Payload.Recall))
	}
	return err
}
