package dispatch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/decide"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/decide/placement"
	"nave.dev/nave/pkg/decide/revision"
	"nave.dev/nave/pkg/manifest"
)

// run is a pass over a WorkflowRun, which may be gone.
func (p *pass) run(ctx context.Context) error {
	p.sources.forget(p.id)
	switch {
	case p.object == nil || (p.object.GetDeletionTimestamp() != nil && !p.hasFinalizer()):
		return p.tidy(ctx)
	case p.object.GetDeletionTimestamp() != nil:
		return p.finalizeErrand(ctx, v1alpha1.Order{State: v1alpha1.StateRemove, DeleteAll: true})
	}
	if err := p.enrol(ctx); err != nil {
		return err
	}
	run := &v1alpha1.WorkflowRun{}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(p.object.Object, run); err != nil {
		return fmt.Errorf("decode the run: %w", err)
	}
	world := decide.RunWorld{Run: run, Clusters: p.world.Clusters, Assignments: p.world.Assignments, Refusal: p.memo.refusal, Now: p.world.Now}
	known := len(run.Status.Frozen) > 0
	var err error
	world.Frozen, err = p.frozen(ctx, run)
	world.Whole = sync.OnceValues(func() (*kinds.Frozen, error) {
		if world.Frozen != p.memo.frozen {
			return world.Frozen, nil
		}
		return revision.Thaw(ctx, p.live, p.id, run.Status.Frozen)
	})
	if problem, is := errors.AsType[*kinds.Problem](err); is {
		world.Problem, err = problem, nil
	} else if refused(err) {
		// The error stays, since nothing but another try finds out when a quota has been raised.
		world.Problem = &kinds.Problem{Reason: "Refused", Message: "the hub cannot keep its steps: " + err.Error()}
	} else if err != nil {
		return err
	}
	return errors.Join(reported(err), p.dispatchRun(ctx, world, !known && world.Frozen != nil))
}

// frozen returns what the run keeps of its Workflow, and freezes that the first time. Later passes get only its outline. For a
// run that has ended without, it returns nil.
func (p *pass) frozen(ctx context.Context, run *v1alpha1.WorkflowRun) (frozen *kinds.Frozen, err error) {
	switch {
	case p.memo.frozen != nil && slices.Equal(p.memo.frozenIn, run.Status.Frozen):
		return p.memo.frozen, nil
	case len(run.Status.Frozen) > 0:
		frozen, err = revision.Thaw(ctx, p.live, p.id, run.Status.Frozen)
	case run.Status.Phase.Ended():
		return nil, nil
	default:
		frozen, err = p.freeze(ctx, run)
		p.turns.rendering.End(p.id)
		if err == nil {
			run.Status.Frozen, err = revision.Freeze(ctx, p.live, p.id, frozen)
		}
	}
	if err != nil {
		return nil, err
	}
	p.memo.frozen, p.memo.frozenIn = frozen.Outline(), run.Status.Frozen
	return frozen, nil
}

// freeze reads the Workflow from the API server: a run that is applied together with an edit must get that edit.
func (p *pass) freeze(ctx context.Context, run *v1alpha1.WorkflowRun) (*kinds.Frozen, error) {
	name, object := run.Spec.WorkflowName, untyped(workflowKind)
	p.sources.addWatched(p.id, kinds.Source{Kind: workflowKind.GroupVersionKind(), Namespace: p.id.Namespace, Name: name})
	if err := p.live.Get(ctx, client.ObjectKey{Namespace: p.id.Namespace, Name: name}, object); client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("read the Workflow %s: %w", name, err)
	} else if err != nil {
		return nil, &kinds.Problem{Reason: "WorkflowNotFound", Message: fmt.Sprintf("there is no Workflow %s in the namespace %s", name, p.id.Namespace)}
	}
	workflow, problem := decodeWorkflow(object)
	if problem != nil {
		return nil, problem
	}
	found, err := revision.Hub{Client: p.live}.Find(ctx, kinds.RunSources(workflow))
	if err != nil {
		return nil, err
	}
	var frozen *kinds.Frozen
	shut := revision.WithReader(ctx, func(reader *manifest.Reader) { frozen, err = kinds.Freeze(reader, workflow, run, found) })
	return frozen, cmp.Or(shut, err)
}

func (p *pass) dispatchRun(ctx context.Context, world decide.RunWorld, justFrozen bool) error {
	run := world.Run
	world.Turn = func() (bool, error) { return p.turn(ctx, run, world.Frozen) }
	world.Offer = func(pool string) (decide.Offer, error) { return p.offer(ctx, pool) }
	waiting := false
	world.Place = func(among []*placement.Cluster, request placement.Request) (placement.Decision, error) {
		if err := p.readNamespace(ctx); err != nil {
			return placement.Decision{}, err
		}
		p.world.Clusters, request.NamespaceLabels = among, p.world.NamespaceLabels
		decision := p.place(request)
		waiting = decision.Waiting
		return decision, nil
	}
	outcome, err := decide.Run(world)
	p.turns.rendering.End(p.id)
	if errors.Is(err, errNotItsTurn) && justFrozen {
		// Or the next pass would freeze whatever the Workflow has become by then.
		return cmp.Or(p.storeFrozen(ctx, run), err)
	}
	if err != nil {
		return err
	}
	p.recheckAt(outcome.RecheckAt)
	if outcome.Durable || justFrozen {
		if err := p.storeStatus(ctx, run, outcome.Events); err != nil {
			return err
		}
	}
	// A run that waits for room has to stay among those that hear of any.
	if (run.Status.Cluster != "" && !waiting) || len(outcome.Changes) > 0 || run.Status.Phase.Ended() {
		err = p.carryOut(ctx, outcome.Changes)
	}
	p.turns.counting.End(p.id)
	if err != nil {
		return err
	}
	if ready := meta.FindStatusCondition(run.Status.Conditions, v1alpha1.ConditionReady); ready.Reason != decide.ReasonProgressing || !p.holdStatus() {
		err = p.storeStatus(ctx, run, outcome.Events)
	}
	if err == nil && outcome.Discard {
		err = client.IgnoreNotFound(p.live.Delete(ctx, run, client.Preconditions{UID: &run.UID}))
	}
	return err
}

// storeFrozen stores nothing of a run's new status but the names of its parts.
func (p *pass) storeFrozen(ctx context.Context, run *v1alpha1.WorkflowRun) error {
	stored := p.object.DeepCopy()
	if err := unstructured.SetNestedStringSlice(stored.Object, run.Status.Frozen, "status", "frozen"); err != nil {
		return err
	}
	return p.storeStatus(ctx, stored, nil)
}

// turn goes by the Workflow's present limit.
func (p *pass) turn(ctx context.Context, run *v1alpha1.WorkflowRun, frozen *kinds.Frozen) (bool, error) {
	limit, object := frozen.MaxConcurrentRuns, untyped(workflowKind)
	if p.cache.Get(ctx, client.ObjectKey{Namespace: run.Namespace, Name: run.Spec.WorkflowName}, object, client.UnsafeDisableDeepCopy) == nil {
		limit = limitOf(object)
	}
	if limit == nil {
		return true, nil
	}
	if err := p.turns.startCounting(p.id, workflowKind.Name, run.Spec.WorkflowName); err != nil {
		return false, err
	}
	runs, err := p.runsOf(ctx, run.Namespace, run.Spec.WorkflowName)
	for i := range runs {
		// What has kept this one aside may be over.
		runs[i].Aside = runs[i].Aside && runs[i].Name != run.Name
	}
	return slices.Contains(decide.Due(runs, limit), run.Name), err
}

// enrol gives a new run its finalizer and, in the same write, its place in the queue.
func (p *pass) enrol(ctx context.Context) error {
	if p.hasFinalizer() {
		return nil
	}
	enrolled := metav1.ObjectMeta{Annotations: p.object.GetAnnotations()}
	metav1.SetMetaDataAnnotation(&enrolled, annotationTicket, cmp.Or(enrolled.Annotations[annotationTicket], p.object.GetResourceVersion()))
	return p.setFinalizer(ctx, true, field("/metadata/annotations", enrolled.Annotations))
}
