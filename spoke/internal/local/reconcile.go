package local

import (
	"context"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/spoke/internal/apply"
	"nave.dev/nave/spoke/internal/health"
	"nave.dev/nave/spoke/internal/tenant"
)

func (r *Runner) syncer(stored *v1alpha1.Assignment, s *state, store func(context.Context, []byte) error) *apply.Syncer {
	return &apply.Syncer{
		Cluster: r.cluster,
		Traits:  r.Kinds[s.owner.Kind].Traits,
		Imports: r.Imports,
		Owner:   s.owner,
		Order:   stored.Spec.Order,
		Writer:  r.tenants.ClientFor(s.owner.Namespace),
		Memory:  s.memory,
		Store:   store,
	}
}

func (r *Runner) carryOut(ctx context.Context, stored *v1alpha1.Assignment, syncer *apply.Syncer) (v1alpha1.AssignmentStatus, error) {
	if assignment.Leaves(stored.Spec.Order) {
		return r.withdraw(ctx, syncer), nil
	}
	if stored.Spec.State != v1alpha1.StateRun {
		syncer.Inherit(r.takeLeftovers(syncer.Owner))
		return r.withdraw(ctx, syncer), nil
	}
	payload, err := r.open(ctx, stored)
	if verdict, unreadable := Unreadable(err); unreadable {
		return Report(verdict), nil
	}
	if err != nil {
		return v1alpha1.AssignmentStatus{}, err
	}
	if verdict, err := r.admit(ctx, syncer); err != nil || !verdict.Fine() {
		return Report(verdict), err
	}
	return r.Kinds[syncer.Owner.Kind].Run(ctx, Work{
		Syncer:   syncer,
		Spec:     payload.Spec,
		Objects:  payload.Objects,
		backends: r.Backends,
		Await: func(awaited []v1alpha1.ResourceID) health.Verdict {
			return r.await(syncer.Owner, awaited, func(name string) int64 { return r.runningSequence(ctx, name) })
		},
	})
}

func (r *Runner) open(ctx context.Context, stored *v1alpha1.Assignment) (assignment.Content, error) {
	if stored.Spec.Payload == nil {
		return assignment.Content{}, assignment.ErrMalformed
	}
	parts := assignment.PartStore{PartOwner: assignment.SharesOf(stored.Spec.Resource), Namespace: names.SystemNamespace}
	encoded, err := parts.Fetch(ctx, r.cluster.Client, *stored.Spec.Payload)
	if errors.Is(err, assignment.ErrUnreadable) {
		encoded, err = parts.Fetch(ctx, r.tenants.Reader, *stored.Spec.Payload)
	}
	if err != nil {
		return assignment.Content{}, err
	}
	return r.Accept(stored.Spec.Resource.Kind, encoded)
}

func (r *Runner) admit(ctx context.Context, syncer *apply.Syncer) (health.Verdict, error) {
	if syncer.Owner.Namespace == "" {
		return health.Healthy(), nil
	}
	err := r.tenants.Admit(ctx, syncer.Owner.Namespace, true)
	_, refused := errors.AsType[tenant.RefusedError](err)
	switch {
	case refused:
		return health.Failed("NamespaceNotAllowed", "%v", err), nil
	case errors.Is(err, tenant.ErrTerminating):
		return health.Progressing("%v", err), nil
	case apierrors.IsForbidden(err), apierrors.IsInvalid(err):
		syncer.RecheckIn(longestRetry)
		return health.Failed("Forbidden", "%v", err), nil
	}
	return health.Healthy(), err
}

func (r *Runner) withdraw(ctx context.Context, syncer *apply.Syncer) v1alpha1.AssignmentStatus {
	r.await(syncer.Owner, nil, nil)
	if syncer.Owner.Namespace != "" {
		// This only restores a lost RoleBinding. If the tenant has no rights, the removal itself reports that.
		_ = r.tenants.Admit(ctx, syncer.Owner.Namespace, false)
	}
	if withdraw := r.Kinds[syncer.Owner.Kind].Withdraw; withdraw != nil {
		if verdict := withdraw(ctx, Work{Syncer: syncer}); !verdict.Fine() {
			return Report(verdict)
		}
	}
	syncer.Memory.SetNotes(nil)
	if verdict := syncer.Withdraw(ctx); !verdict.Fine() {
		return Report(verdict)
	}
	retained := syncer.Retained()
	return v1alpha1.AssignmentStatus{Phase: v1alpha1.PhaseFinished, Retains: len(retained) > 0, Retained: retained}
}

// runningSequence prefers an offered order, since the report on the stored one is about to be out of date.
func (r *Runner) runningSequence(ctx context.Context, name string) int64 {
	latest := r.offered(name)
	if latest == nil {
		latest, _ = r.copies.peek(ctx, name)
	}
	if latest == nil || latest.Spec.State != v1alpha1.StateRun {
		return 0
	}
	return latest.Spec.Sequence
}
