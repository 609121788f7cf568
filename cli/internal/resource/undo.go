package resource

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/decide/revision"
	"nave.dev/nave/pkg/history"
	"nave.dev/nave/pkg/text"
)

// Undo returns every cluster to the revision with the given name or number, or for "" to the last good revision. If
// expected is set, it has to be the newest revision.
func (h Handle) Undo(ctx context.Context, asked, expected string) (Outcome, error) {
	var from string
	var to *revision.Revision
	notes, err := h.annotateNewest(ctx, func(r kinds.Resource, annotations map[string]string) error {
		from = r.Status().Revision
		if expected != "" && expected != from {
			return fmt.Errorf("the newest revision of %s is %s, not %s; nothing was undone", h, from, expected)
		}
		revisions, err := history.List(ctx, h.Hub, r.ID())
		if err != nil {
			return err
		}
		to, err = undoTarget(r.Status(), revisions, asked)
		if err != nil {
			return fmt.Errorf("cannot undo %s: %w; see `nave rollout history %s`", h, err, h.Arguments())
		}
		annotations[v1alpha1.AnnotationUndo] = from + "/" + to.Name + "/" + nonce()
		return nil
	})
	if err != nil {
		return Outcome{}, err
	}
	return Outcome{Notes: notes, Advice: h.heldFromUndo(ctx), Lines: []string{
		fmt.Sprintf("%s is returning to revision %s (number %d).", h, to.Name, to.Number),
		fmt.Sprintf("Its spec still holds the undone revision %s, so it is Stalled until you change the spec or run `nave rollout resume %s`.", from, h.Arguments()),
	}}, nil
}

// heldFromUndo names the clusters that an undo cannot reach yet, if the hub says so within a moment.
func (h Handle) heldFromUndo(ctx context.Context) (lines []string) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	// The undo is stored, whatever becomes of this wait.
	_, _ = h.awaitHub(ctx, func(r kinds.Resource) (bool, error) {
		if !inPhase(r, v1alpha1.RolloutUndone) {
			return false, nil
		}
		for _, held := range r.Status().Holds {
			lines = append(lines, fmt.Sprintf("This waits for %s: the cluster %s.", text.List(held.Clusters, 5), held.Message))
		}
		return true, nil
	})
	return lines
}

// undoTarget finds the revision that was asked for, by name or else by number.
func undoTarget(status *v1alpha1.FleetStatus, revisions []*revision.Revision, asked string) (*revision.Revision, error) {
	if asked == "" {
		return defaultUndoTarget(status, revisions)
	}
	i := slices.IndexFunc(revisions, func(r *revision.Revision) bool { return r.Name == asked })
	if i < 0 {
		i = slices.IndexFunc(revisions, func(r *revision.Revision) bool { return strconv.FormatInt(r.Number, 10) == asked })
	}
	switch {
	case i < 0:
		return nil, fmt.Errorf("its history has no revision %q", asked)
	case revisions[i].Name == status.Revision:
		return nil, fmt.Errorf("%s is the newest revision", asked)
	}
	return revisions[i], nil
}

// defaultUndoTarget prefers a revision that was good, since the revision just before the newest may have failed.
func defaultUndoTarget(status *v1alpha1.FleetStatus, revisions []*revision.Revision) (*revision.Revision, error) {
	earlier := slices.DeleteFunc(slices.Clone(revisions), func(r *revision.Revision) bool { return r.Name == status.Revision })
	if len(earlier) == 0 {
		return nil, errors.New("it has no earlier revision")
	}
	for _, good := range []string{status.GoodRevision, status.PreviousGoodRevision} {
		if i := slices.IndexFunc(earlier, func(r *revision.Revision) bool { return r.Name == good }); i >= 0 {
			return earlier[i], nil
		}
	}
	return earlier[0], nil
}
