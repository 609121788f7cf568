package local

import (
	"context"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/spoke/internal/apply"
	"nave.dev/nave/spoke/internal/health"
	"nave.dev/nave/spoke/internal/tenant"
)

func (r *Runner) session(copied *v1alpha1.Assignment, s *state) (*apply.Session, error) {
	writer, err := r.tenants.ClientFor(s.owner.Namespace)
	return &apply.Session{
		Cluster: r.cluster,
		Owner:   s.owner,
		Order:   copied.Spec.Order,
		Writer:  writer,
		Memory:  s.memory,
		Store: func(ctx context.Context, packed []byte) error {
			_, err := assignment.WriteStatus(ctx, r.cluster.Client, client.ObjectKeyFromObject(copied), v1alpha1.AssignmentStatus{Ledger: packed})
			return err
		},
	}, err
}

func (r *Runner) pass(ctx context.Context, copied *v1alpha1.Assignment, session *apply.Session) (v1alpha1.AssignmentStatus, error) {
	if assignment.Leaves(copied.Spec.Order) {
		return r.withdraw(ctx, session), nil
	}
	// An order to run takes back the leftovers that it names. It prunes no other, since it may come from a hub that is behind.
	left := r.takeLeftovers(session.Owner)
	if copied.Spec.State != v1alpha1.StateRun {
		session.Inherit(left)
		return r.withdraw(ctx, session), nil
	}
	opened, err := r.open(ctx, copied)
	if verdict, unreadable := Unreadable(err); unreadable {
		return Report(verdict), nil
	}
	if err != nil {
		return v1alpha1.AssignmentStatus{}, err
	}
	if verdict, err := r.admit(ctx, session); err != nil || !verdict.Fine() {
		return Report(verdict), err
	}
	return r.kinds[session.Owner.Kind].Run(ctx, Work{
		Session: session,
		Spec:    opened.Spec,
		Objects: opened.Objects,
		Await: func(awaited []v1alpha1.ResourceID) health.Verdict {
			return r.await(session.Owner, awaited, func(name string) int64 { return r.runningSequence(ctx, name) })
		},
	})
}

func (r *Runner) open(ctx context.Context, copied *v1alpha1.Assignment) (assignment.Content, error) {
	if copied.Spec.Payload == nil {
		return assignment.Content{}, assignment.ErrMalformed
	}
	shelf := assignment.PartStore{PartOwner: assignment.SharesOf(copied.Spec.Resource), Namespace: names.SystemNamespace}
	sealed, err := shelf.Fetch(ctx, r.cluster.Client, *copied.Spec.Payload)
	if errors.Is(err, assignment.ErrUnreadable) {
		sealed, err = shelf.Fetch(ctx, r.reader, *copied.Spec.Payload)
	}
	if err != nil {
		return assignment.Content{}, err
	}
	return r.Accept(copied.Spec.Resource.Kind, sealed)
}

func (r *Runner) admit(ctx context.Context, session *apply.Session) (health.Verdict, error) {
	if session.Owner.Namespace == "" {
		return health.Healthy(), nil
	}
	err := r.tenants.Admit(ctx, session.Owner.Namespace, true)
	_, refused := errors.AsType[tenant.RefusedError](err)
	switch {
	case refused:
		return health.Failed("NamespaceNotAllowed", "%v", err), nil
	case errors.Is(err, tenant.ErrTerminating):
		return health.Progressing("%v", err), nil
	case apierrors.IsForbidden(err), apierrors.IsInvalid(err):
		session.RecheckIn(longestRetry)
		return health.Failed("Forbidden", "%v", err), nil
	}
	return health.Healthy(), err
}

func (r *Runner) withdraw(ctx context.Context, session *apply.Session) v1alpha1.AssignmentStatus {
	r.await(session.Owner, nil, nil)
	if session.Owner.Namespace != "" {
		// This only puts back a lost RoleBinding. If the tenant cannot act, the removal itself says so.
		_ = r.tenants.Admit(ctx, session.Owner.Namespace, false)
	}
	if withdrawer, has := r.kinds[session.Owner.Kind].(Withdrawer); has {
		if verdict := withdrawer.Withdraw(ctx, Work{Session: session}); !verdict.Fine() {
			return Report(verdict)
		}
	}
	session.Memory.SetNotes(nil)
	if verdict := session.Withdraw(ctx); !verdict.Fine() {
		return Report(verdict)
	}
	retained := session.Retained()
	return v1alpha1.AssignmentStatus{Phase: v1alpha1.PhaseFinished, Retains: len(retained) > 0, Retained: retained}
}

func (r *Runner) runningSequence(ctx context.Context, name string) int64 {
	var copied v1alpha1.Assignment
	err := r.cluster.Client.Get(ctx, client.ObjectKey{Namespace: names.SystemNamespace, Name: name}, &copied, client.UnsafeDisableDeepCopy)
	if err != nil || copied.Spec.State != v1alpha1.StateRun {
		return 0
	}
	return copied.Spec.Sequence
}
