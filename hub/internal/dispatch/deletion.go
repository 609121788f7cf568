package dispatch

import (
	"context"
	"errors"

	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide"
	"nave.dev/nave/pkg/decide/kinds"
)

func (t *task) finalizeResource(ctx context.Context, resource kinds.Resource) error {
	dns, err := t.loadDNS(ctx, resource)
	if err != nil {
		return err
	}
	return t.finalize(ctx, func(uninstalling bool) decide.Deletion {
		return decide.Delete(t.situation, resource, dns, uninstalling)
	})
}

func (t *task) finalizeSingle(ctx context.Context) error {
	return t.finalize(ctx, func(uninstalling bool) decide.Deletion {
		return decide.DeleteSingle(t.situation, t.ID.Kind, uninstalling)
	})
}

// finalize ends the Assignments of a resource that is being deleted, and lets the resource go once no Ready cluster has one.
func (t *task) finalize(ctx context.Context, decideNow func(uninstalling bool) decide.Deletion) error {
	uninstalling, err := t.kindIsGoing(ctx)
	if err != nil {
		return err
	}
	deletion := decideNow(uninstalling)
	switch err := errors.Join(t.unpublish(ctx, deletion.Unpublish), t.carryOut(ctx, decide.Actions{Changes: deletion.Changes})); {
	case err != nil, !deletion.Done && deletion.Resource == nil:
		return err
	case !deletion.Done && deletion.CanWait && t.delayStatus():
		return nil
	case !deletion.Done:
		return t.StoreStatus(ctx, deletion.Resource.Object(), nil)
	}
	if err := t.discard(ctx, uninstalling, deletion.All); err != nil {
		return err
	}
	return t.SetFinalizer(ctx, false)
}

// tidy looks after the Assignments of a resource that is gone.
func (t *task) tidy(ctx context.Context) error {
	t.memos.forget(t.ID)
	t.deletions.note(t.ID, nil)
	t.fetcher.Drop(t.ID)
	t.quotas.setWaiting(t.ID, false)
	t.sources.forget(t.ID)
	t.names.follow(t.ID, nil)
	if t.ID.Kind == assignment.KindSession {
		return t.carryOut(ctx, decide.Actions{Changes: t.situation.TidySession()})
	}
	return t.carryOut(ctx, decide.Actions{Changes: t.situation.Tidy(true)})
}

// carryOut makes changes, and leaves the resource with just the room that its Assignments reserve.
func (t *task) carryOut(ctx context.Context, actions decide.Actions) error {
	err := t.assignments.change(ctx, t.live, t.ID, t.situation.Assignments, actions.Changes)
	if t.fleet.reserveStored(t.ID, t.assignments.of(t.ID), actions.WaitsForRoom) {
		t.wake(t.fleet.waitingForRoom(), burst)
	}
	return errors.Join(err, t.sweepMailboxes(ctx))
}
