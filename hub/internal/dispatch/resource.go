package dispatch

import (
	"context"
	"errors"
	"slices"

	"github.com/hashicorp/go-multierror"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/hub/internal/writeback"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/decide/revision"
	"nave.dev/nave/pkg/gather"
	"nave.dev/nave/pkg/history"
)

// resource reconciles a resource with revisions: it loads, decides and writes.
func (t *task) resource(ctx context.Context, kind kinds.Kind) error {
	if err := t.loadHistory(ctx); err != nil {
		return err
	}
	resource, err := kind.Decode(t.Stored)
	unreadable := kinds.AsProblem(err)
	if err != nil && unreadable == nil {
		return err
	}
	if t.Deleting() {
		return t.finalizeResource(ctx, resource)
	}
	if err := t.SetFinalizer(ctx, true); err != nil {
		return err
	}
	if err := t.readNamespace(ctx); err != nil {
		return err
	}
	world := decide.World{Situation: t.situation, Resource: resource, History: t.memo.history, Busy: t.busy()}
	if world.Exports, err = t.exports(ctx); err != nil {
		return err
	}
	if world.DNS, err = t.loadDNS(ctx, resource); err != nil {
		return err
	}
	// If the hub is refused a source, the draft says so, and the last valid content is still placed.
	var draftErr error
	if unreadable != nil {
		world.Unreadable, world.Draft.Problem = true, unreadable
	} else if world.Draft, draftErr = t.draft(ctx, resource); draftErr != nil && !writeback.Refused(draftErr) {
		return draftErr
	}

	var outcome decide.Outcome
	err = t.settle(ctx, &world.Situation, func() decide.Actions {
		outcome = decide.Decide(world)
		return outcome.Actions
	}, func(missing decide.Missing) error {
		return t.loader.Supply(ctx, resource, missing.Renderings)
	})
	if err != nil {
		return err
	}

	t.memo.trim(outcome)
	if err := t.commit(ctx, outcome); err != nil {
		return err
	}
	return errors.Join(writeback.Reported(draftErr), t.deliver(ctx, world, outcome), t.deleteApprovals(ctx, outcome.Expired), t.clean(ctx, outcome))
}

// loadHistory brings the memo's history up to date, and sends the events that the watches have left.
func (t *task) loadHistory(ctx context.Context) (err error) {
	if t.memo.listHistoryFrom != nil {
		var index []client.ListOption
		if t.memo.listHistoryFrom == t.background {
			index = append(index, ownedBy(assignment.RevisionsOf(t.ID)))
		}
		if t.memo.history, err = history.List(ctx, t.memo.listHistoryFrom, t.ID, index...); err != nil {
			return err
		}
		t.memo.listHistoryFrom = nil
	}
	received := t.memos.collect(t.memo)
	t.memo.history = slices.DeleteFunc(t.memo.history, func(stored *revision.Revision) bool {
		return len(received.lostRevisions) > 0 && slices.Contains(received.lostRevisions, history.ObjectName(t.ID, stored.Name))
	})
	if !t.Deleting() {
		t.Emit(ctx, received.notices...)
	}
	return nil
}

// keepHistory takes the result of a write to the history. A write that failed may have been carried out all the same, unless
// it was refused, so the API server then has to say what the history is.
func (t *task) keepHistory(revisions revision.History, err error) error {
	t.memo.history = revisions
	if err != nil && !writeback.Refused(err) {
		t.memo.listHistoryFrom = t.Live
	}
	return err
}

// busy implements decide.World.Busy. Only a cluster-scoped resource can be an add-on.
func (t *task) busy() map[string]bool {
	if t.ID.Namespace != "" {
		return nil
	}
	busy := map[string]bool{}
	for _, cluster := range t.situation.Clusters {
		if cluster.DrainsAll() {
			busy[cluster.Name] = t.assignments.count(cluster.Name, func(a *decide.Assignment) bool { return a.Spec.Resource != t.ID && a.HoldsUpAddOns() }) > 0
		}
	}
	return busy
}

// draft gathers anew only when the spec or a source has changed.
func (t *task) draft(ctx context.Context, resource kinds.Resource) (revision.Draft, error) {
	version := versionOf(t.Stored)
	if _, touched := t.sources.of(t.ID); !touched && version.equal(t.memo.drafted) {
		return t.memo.draft, nil
	}
	t.memo.drafted, t.memo.mirrored = specVersion{}, nil
	t.sources.forget(t.ID)
	t.loader.Clusters = t.fleet.snapshot()
	fetches := false
	t.loader.Fetch = func(_ context.Context, order gather.FetchOrder) (gather.Fetched, bool) {
		fetches = true
		return t.fetcher.Get(t.ID, order)
	}
	draft, err := t.loader.Draft(ctx, resource, t.memo.history, t.situation.Holdings(t.ID))
	if err != nil {
		return revision.Draft{Source: draft.Source, Problem: &kinds.Problem{Reason: "SourceUnreadable", Message: err.Error()}}, err
	}
	if !fetches {
		t.fetcher.Drop(t.ID)
	}
	if draft.Revision == nil {
		t.sources.awaitAPI(t.ID)
	}
	if draft.Sampled {
		t.sources.awaitFleet(t.ID)
	}
	t.memo.draft = draft
	// Whether a spoke holds generated values depends on the fleet, and so is asked again each time.
	if draft.Problem == nil || draft.Problem.Reason != revision.ReasonSecretsHeld {
		t.memo.drafted = version
	}
	return draft, nil
}

// commit stores what must be known before any cluster acts on it.
func (t *task) commit(ctx context.Context, outcome decide.Outcome) error {
	if outcome.Revision != nil {
		if err := t.keepHistory(history.Add(ctx, t.live, t.ID, t.memo.history, outcome.Revision)); err != nil {
			return err
		}
	}
	if outcome.Durable {
		return t.StoreStatus(ctx, outcome.Resource.Object(), outcome.Events)
	}
	return nil
}

// deliver writes the Assignments, the mirrored statuses and the DNSEndpoints, and then the resource's own status, now or shortly.
func (t *task) deliver(ctx context.Context, world decide.World, outcome decide.Outcome) error {
	err := multierror.Append(
		t.assignments.change(ctx, t.live, t.ID, t.situation.Assignments, outcome.Changes),
		t.mirror(ctx, outcome.Mirrors),
		t.publish(ctx, outcome.Publish),
		t.unpublish(ctx, outcome.Unpublish),
	).ErrorOrNil()
	if outcome.Durable {
		// commit has sent them.
		outcome.Events = nil
	}
	if t.NoteRefusal(ctx, err) {
		decide.Undelivered(outcome.Resource.Status(), outcome.Changes, t.assignments.of(t.ID))
	} else if outcome.Durable || (decide.CanWait(world, outcome) && t.delayStatus()) {
		return err
	}
	return errors.Join(err, t.StoreStatus(ctx, outcome.Resource.Object(), outcome.Events))
}
