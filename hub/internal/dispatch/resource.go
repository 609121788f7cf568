package dispatch

import (
	"context"
	"errors"

	"github.com/hashicorp/go-multierror"

	"nave.dev/nave/pkg/decide"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/decide/revision"
)

// resource is a pass over a kinds.Resource, which may be gone.
func (p *pass) resource(ctx context.Context) error {
	if p.object == nil {
		return p.tidy(ctx)
	}
	if err := p.decode(ctx); err != nil {
		return err
	}
	if p.object.GetDeletionTimestamp() != nil {
		return p.finalize(ctx)
	}
	return p.dispatch(ctx)
}

// decode gives the world its resource and its history.
func (p *pass) decode(ctx context.Context) (err error) {
	if p.memo.history == nil {
		if p.memo.history, err = revision.Load(ctx, p.background, p.live, p.id); err != nil {
			return err
		}
	}
	received := p.memos.collect(p.memo)
	for _, name := range received.lostRevisions {
		p.memo.history.Forget(name)
	}
	if p.object.GetDeletionTimestamp() == nil {
		p.emit(ctx, received.notices)
	}
	if err := p.memo.history.Confirm(ctx); err != nil {
		return err
	}
	p.world.History = p.memo.history
	p.world.Resource, err = p.kind.Decode(p.object)
	if problem, ok := errors.AsType[*kinds.Problem](err); ok {
		p.world.Unreadable, p.world.Draft.Problem, err = true, problem, nil
	}
	return err
}

func (p *pass) dispatch(ctx context.Context) error {
	if err := p.setFinalizer(ctx, true); err != nil {
		return err
	}
	if err := p.readNamespace(ctx); err != nil {
		return err
	}
	gatherErr := p.gather(ctx)
	if gatherErr != nil && !refused(gatherErr) {
		return gatherErr
	}
	p.world.Place, p.world.Busy = p.place, p.busy
	outcome, err := decide.Decide(ctx, p.world)
	p.turns.rendering.End(p.id)
	if err != nil {
		return err
	}
	p.recheckAt(outcome.RecheckAt)
	if err := p.commit(ctx, outcome); err != nil {
		return err
	}
	err = multierror.Append(
		p.assignments.change(ctx, p.live, p.id, p.world.Assignments, outcome.Changes),
		p.mirror(ctx, outcome.Mirrors),
	).ErrorOrNil()
	isRefused := p.noteRefusal(ctx, err)
	if isRefused {
		decide.Undelivered(p.world.Resource.Status(), outcome.Changes, p.assignments.of(p.id))
	}
	if !outcome.Durable || isRefused {
		err = errors.Join(err, p.report(ctx, outcome))
	}
	return errors.Join(reported(gatherErr), err, p.clean(ctx, outcome))
}

// commit stores what must be known before any cluster acts on it.
func (p *pass) commit(ctx context.Context, outcome decide.Outcome) error {
	if outcome.Revision != nil {
		if err := p.memo.history.Record(ctx, p.live, outcome.Revision); err != nil {
			return err
		}
	}
	if outcome.Durable {
		return p.writeStatus(ctx, outcome.Events)
	}
	return nil
}

// gather sets the draft, which it makes anew only when the spec or a source has changed. If the hub is refused a
// source, the draft says so, and the last valid content is still placed.
func (p *pass) gather(ctx context.Context) error {
	if p.world.Unreadable {
		return nil
	}
	version := versionOf(p.object)
	if _, touched := p.sources.of(p.id); touched || !version.equal(p.memo.drafted) {
		p.memo.drafted, p.memo.mirrored = specVersion{}, nil
		p.sources.forget(p.id)
		hub := p.watchedHub(ctx)
		hub.Holdings = p.world.Holdings
		draft, err := revision.Gather(ctx, hub, p.world.Resource, p.memo.history)
		if err != nil {
			p.world.Draft.Problem = &kinds.Problem{Reason: "SourceUnreadable", Message: err.Error()}
			return err
		}
		if draft.Revision == nil {
			p.sources.awaitAPI(p.id)
		}
		p.memo.draft = draft
		// Whether a spoke holds generated values depends on the fleet, and so is asked again on each pass.
		if draft.Problem == nil || draft.Problem.Reason != revision.ReasonSecretsHeld {
			p.memo.drafted = version
		}
	}
	p.world.Draft = p.memo.draft
	return nil
}
