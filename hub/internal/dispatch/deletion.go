package dispatch

import (
	"context"
	"errors"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide"
)

// finalize ends the shares of a resource that is being deleted, and lets it go once no Ready cluster has one.
func (p *pass) finalize(ctx context.Context) error {
	if !p.hasFinalizer() {
		return p.tidy(ctx)
	}
	uninstalling, err := p.definitionIsGoing(ctx)
	if err != nil {
		return err
	}
	deletion := decide.Delete(p.world, uninstalling)
	if err := p.carryOut(ctx, deletion.Changes); err != nil {
		return err
	}
	if !deletion.Done {
		return p.writeStatus(ctx, nil)
	}
	if err := p.discard(ctx, uninstalling, deletion.All); err != nil {
		return err
	}
	return p.setFinalizer(ctx, false)
}

// definitionIsGoing asks the API server, since a cache may show the resource's deletion before its cause.
func (p *pass) definitionIsGoing(ctx context.Context) (bool, error) {
	definition := metadataOf(definitions)
	name := p.kind.Plural() + "." + v1alpha1.GroupVersion.Group
	if err := p.live.Get(ctx, client.ObjectKey{Name: name}, definition); err != nil {
		return false, fmt.Errorf("read the CRD %s: %w", name, err)
	}
	return definition.DeletionTimestamp != nil, nil
}

// tidy looks after the Assignments of a resource that is gone.
func (p *pass) tidy(ctx context.Context) error {
	p.memos.forget(p.id)
	p.sources.forget(p.id)
	return p.carryOut(ctx, decide.Tidy(p.world.Clusters, p.world.Assignments, true))
}

// carryOut makes changes that no placement was decided for.
func (p *pass) carryOut(ctx context.Context, changes []decide.Change) error {
	err := p.assignments.change(ctx, p.live, p.id, p.world.Assignments, changes)
	if p.fleet.reserveStored(p.id, p.assignments.of(p.id)) {
		p.wake(p.fleet.waitingForRoom(), settle)
	}
	return errors.Join(err, p.sweepMailboxes(ctx))
}

// finalizeErrand is finalize for a Session or a run, given its order of removal.
func (p *pass) finalizeErrand(ctx context.Context, order v1alpha1.Order) error {
	if uninstalling, err := p.definitionIsGoing(ctx); err != nil {
		return err
	} else if uninstalling {
		order = v1alpha1.Order{State: v1alpha1.StateRelease}
	}
	changes, done := decide.End(p.world.Clusters, p.world.Assignments, order)
	if err := p.carryOut(ctx, changes); err != nil || !done {
		return err
	}
	if err := p.sweep(ctx, secrets, assignment.LabelRevisionOf, p.elsewhere); err != nil {
		return err
	}
	return p.setFinalizer(ctx, false)
}
