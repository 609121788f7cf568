package dispatch

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/hub/internal/writeback"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide"
	"nave.dev/nave/pkg/decide/kinds"
)

// beginSingle decodes a Session or a run, and starts its world.
func (t *task) beginSingle(ctx context.Context, into kinds.Object) (decide.SingleWorld, error) {
	t.sources.forget(t.ID)
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(t.Stored.Object, into); err != nil {
		return decide.SingleWorld{}, fmt.Errorf("decode the %s: %w", t.ID.Kind, err)
	}
	err := t.readNamespace(ctx)
	return decide.SingleWorld{Situation: t.situation, Payloads: map[decide.PayloadKey]decide.Loaded[assignment.Encoded]{}}, err
}

// loaded leaves a Problem to the decision, and returns any other error.
func loaded[T any](value T, err error) (decide.Loaded[T], error) {
	if kinds.IsProblem(err) {
		return decide.Loaded[T]{Problem: kinds.AsProblem(err)}, nil
	}
	return decide.Loaded[T]{Value: value}, err
}

// writeSingle carries out the decision on a Session or a run.
func (t *task) writeSingle(ctx context.Context, outcome decide.SingleOutcome) error {
	if outcome.Durable {
		if err := t.StoreStatus(ctx, outcome.Object, outcome.Events); err != nil {
			return err
		}
	}
	err := t.carryOut(ctx, outcome.Actions)
	t.turns.counting.End(t.ID)
	switch {
	case t.NoteRefusal(ctx, err):
		return errors.Join(err, t.StoreStatus(ctx, outcome.Object, nil))
	case err != nil:
		return err
	case outcome.Discard:
		return client.IgnoreNotFound(t.live.Delete(ctx, outcome.Object, client.Preconditions{UID: new(outcome.Object.GetUID())}))
	case outcome.Progressing && len(outcome.Events) == 0 && t.delayStatus():
		return nil
	}
	return t.StoreStatus(ctx, outcome.Object, outcome.Events)
}

func (t *task) session(ctx context.Context) error {
	if err := t.SetFinalizer(ctx, true); err != nil {
		return err
	}
	session := &v1alpha1.Session{}
	world, err := t.beginSingle(ctx, session)
	if err != nil {
		return err
	}
	var outcome decide.SingleOutcome
	err = t.settle(ctx, &world.Situation, func() decide.Actions {
		outcome = decide.Session(world, session)
		return outcome.Actions
	}, func(missing decide.Missing) (err error) {
		if key := missing.Payload; key != nil {
			world.Payloads[*key], err = loaded(t.renderSession(ctx, session, *key))
		} else if err = t.turns.startCounting(t.ID, assignment.KindWorkerPool, session.Spec.PoolName); err == nil {
			world.Pools, err = t.pools(ctx, session.Spec.PoolName)
		}
		return err
	})
	if err != nil {
		return err
	}
	return t.writeSingle(ctx, outcome)
}

func (t *task) renderSession(ctx context.Context, session *v1alpha1.Session, key decide.PayloadKey) (_ assignment.Encoded, err error) {
	var files []*unstructured.Unstructured
	if !key.SameFiles {
		if files, err = t.loader.Find(ctx, kinds.SessionSources(session)); err == nil {
			files, err = kinds.SessionFiles(session, files)
		}
		if err != nil {
			return assignment.Encoded{}, err
		}
	}
	return kinds.RenderSession(session, key.UID, files)
}

// pools reads WorkerPools. A change to one of them, of its status too, brings another reconciliation.
func (t *task) pools(ctx context.Context, names ...string) (map[string]decide.Pool, error) {
	kind, err := kinds.Named(assignment.KindWorkerPool)
	if err != nil {
		return nil, err
	}
	pools := map[string]decide.Pool{}
	for _, name := range names {
		t.sources.addWatched(t.ID, kinds.Source{Kind: kind.GroupVersionKind(), Namespace: t.ID.Namespace, Name: name})
		pool := decide.Pool{Assignments: t.assignments.of(v1alpha1.ResourceID{Kind: kind.Name, Namespace: t.ID.Namespace, Name: name})}
		if t.ID.Kind == assignment.KindSession {
			pool.Sessions = t.sessionsOf(name, pool.Assignments)
		}
		object := writeback.Untyped(kind.Name)
		err := t.cache.Get(ctx, client.ObjectKey{Namespace: t.ID.Namespace, Name: name}, object, client.UnsafeDisableDeepCopy)
		if err == nil {
			pool.Resource, err = kind.Decode(object)
		}
		// A pool whose spec cannot be read still has the workers of its last valid content.
		if client.IgnoreNotFound(err) != nil && !kinds.IsProblem(err) {
			return nil, err
		}
		pools[name] = pool
	}
	return pools, nil
}

// sessionsOf implements decide.Pool.Sessions.
func (t *task) sessionsOf(pool string, shares map[string]*decide.Assignment) map[string]int32 {
	sessions := map[string]int32{}
	for cluster := range shares {
		sessions[cluster] = t.assignments.count(cluster, func(a *decide.Assignment) bool {
			return a.Runs() && a.Record.Pool == pool && a.Spec.Resource.Namespace == t.ID.Namespace
		})
	}
	return sessions
}
