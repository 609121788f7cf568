package dispatch

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide"
	"nave.dev/nave/pkg/decide/kinds"
)

// session is a pass over a Session, which may be gone.
func (p *pass) session(ctx context.Context) error {
	p.sources.forget(p.id)
	switch {
	case p.object == nil || (p.object.GetDeletionTimestamp() != nil && !p.hasFinalizer()):
		p.memos.forget(p.id)
		return p.carryOut(ctx, decide.TidySession(p.world.Clusters, p.world.Assignments))
	case p.object.GetDeletionTimestamp() != nil:
		return p.finalizeErrand(ctx, v1alpha1.Order{State: v1alpha1.StateRemove})
	}
	session := &v1alpha1.Session{}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(p.object.Object, session); err != nil {
		return fmt.Errorf("decode the Session: %w", err)
	}
	if err := p.setFinalizer(ctx, true); err != nil {
		return err
	}
	return p.dispatchSession(ctx, session)
}

func (p *pass) dispatchSession(ctx context.Context, session *v1alpha1.Session) error {
	outcome, err := decide.Session(decide.SessionWorld{
		Session: session, Clusters: p.world.Clusters, Assignments: p.world.Assignments, Now: p.world.Now,
		Offer: func() (decide.Offer, error) {
			if err := p.turns.startCounting(p.id, assignment.KindWorkerPool, session.Spec.PoolName); err != nil {
				return decide.Offer{}, err
			}
			return p.offer(ctx, session.Spec.PoolName)
		},
		Sources: func() ([]*unstructured.Unstructured, error) {
			return p.watchedHub(ctx).Find(ctx, kinds.SessionSources(session))
		},
	})
	p.turns.rendering.End(p.id)
	if err != nil {
		return err
	}
	p.recheckAt(outcome.RecheckAt)
	// A Session whose Assignment went before its end was stored would start again.
	if session.Status.Phase.Ended() {
		if err := p.storeStatus(ctx, session, outcome.Events); err != nil {
			return err
		}
	}
	err = p.carryOut(ctx, outcome.Changes)
	p.turns.counting.End(p.id)
	if p.noteRefusal(ctx, err) {
		return errors.Join(err, p.storeStatus(ctx, session, nil))
	}
	if err != nil {
		return err
	}
	if outcome.Discard {
		return client.IgnoreNotFound(p.live.Delete(ctx, session, client.Preconditions{UID: &session.UID}))
	}
	// A Session that finds an idle worker costs no write for the way there.
	ready := meta.FindStatusCondition(session.Status.Conditions, v1alpha1.ConditionReady)
	if ready.Reason == decide.ReasonProgressing && len(outcome.Events) == 0 && p.holdStatus() {
		return nil
	}
	return p.storeStatus(ctx, session, outcome.Events)
}

// offer reads a pool. A change to it, of its status too, brings another pass.
func (p *pass) offer(ctx context.Context, pool string) (decide.Offer, error) {
	kind, err := kinds.Named(assignment.KindWorkerPool)
	if err != nil {
		return decide.Offer{}, err
	}
	p.sources.addWatched(p.id, kinds.Source{Kind: kind.GroupVersionKind(), Namespace: p.id.Namespace, Name: pool})
	if err := p.readNamespace(ctx); err != nil {
		return decide.Offer{}, err
	}
	offer := decide.Offer{
		NamespaceLabels: p.world.NamespaceLabels,
		Shares:          p.assignments.of(v1alpha1.ResourceID{Kind: kind.Name, Namespace: p.id.Namespace, Name: pool}),
		Sent: func(cluster string) int32 {
			return p.assignments.count(cluster, func(a *decide.Assignment) bool {
				return a.Runs() && a.Record.Pool == pool && a.Spec.Resource.Namespace == p.id.Namespace
			})
		},
	}
	object := untyped(kind)
	if err := p.cache.Get(ctx, client.ObjectKey{Namespace: p.id.Namespace, Name: pool}, object, client.UnsafeDisableDeepCopy); err != nil {
		return offer, client.IgnoreNotFound(err)
	}
	offer.Pool, err = kind.Decode(object)
	if _, unreadable := errors.AsType[*kinds.Problem](err); unreadable {
		// Its last valid content still has workers.
		err = nil
	}
	return offer, err
}
