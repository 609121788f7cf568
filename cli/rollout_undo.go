package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/decide/revision"
	"nave.dev/nave/pkg/history"
)

type undoOptions struct {
	from, to string
}

func rolloutUndoCommand(env *environment) *cobra.Command {
	var options undoOptions
	cmd := &cobra.Command{
		Use:   "undo KIND/NAME",
		Short: "Return every cluster to an earlier revision at once",
		Long: "Return every cluster to an earlier revision at once, past all stages. No Job is run again, and no CRD changes.\n" +
			"The spec stays as it is, so the resource is Stalled until the spec changes or the rollout is resumed.",
		Example: "  nave rollout undo app/shop\n  nave rollout undo app/shop --to-revision 3",
	}
	cmd.Flags().StringVar(&options.to, "to-revision", "", "name or number of a revision (default: the last good one before the newest)")
	cmd.Flags().StringVar(&options.from, "revision", "", "undo only if this is the newest revision")
	return onSubject(env, cmd, options.run)
}

func (o *undoOptions) run(ctx context.Context, s subject) error {
	from, err := s.newestRevision(ctx)
	if err != nil {
		return err
	}
	if o.from != "" && o.from != from {
		return fmt.Errorf("the newest revision of %s is %s, not %s; nothing was undone", s, from, o.from)
	}
	var to *revision.Revision
	err = s.annotate(ctx, func(r kinds.Resource, annotations map[string]string) error {
		if err := s.stillAt(r, from); err != nil {
			return err
		}
		history, err := history.List(ctx, s.hub, r.ID())
		if err != nil {
			return err
		}
		if to, err = undoTarget(r.Status(), history, o.to); err != nil {
			return fmt.Errorf("cannot undo %s: %w; see `nave rollout history %s`", s, err, s.arguments())
		}
		annotations[v1alpha1.AnnotationUndo] = from + "/" + to.Name + "/" + freshWord()
		return nil
	})
	if err != nil {
		return err
	}
	s.env.sayf("%s is returning to revision %s (number %d).", s, to.Name, to.Number)
	s.env.sayf("Its spec still holds the undone revision %s, so it is Stalled until you change the spec or run `nave rollout resume %s`.", from, s.arguments())
	return nil
}

// undoTarget finds the revision that was asked for, by name or else by number.
func undoTarget(status *v1alpha1.FleetStatus, history []*revision.Revision, asked string) (*revision.Revision, error) {
	if asked == "" {
		return defaultUndoTarget(status, history)
	}
	i := revisionIndex(history, asked)
	if i < 0 {
		i = slices.IndexFunc(history, func(r *revision.Revision) bool { return strconv.FormatInt(r.Number, 10) == asked })
	}
	switch {
	case i < 0:
		return nil, fmt.Errorf("its history has no revision %q", asked)
	case history[i].Name == status.Revision:
		return nil, fmt.Errorf("%s is the newest revision", asked)
	}
	return history[i], nil
}

// defaultUndoTarget prefers a revision that was good, since the one just before the newest may have failed.
func defaultUndoTarget(status *v1alpha1.FleetStatus, history []*revision.Revision) (*revision.Revision, error) {
	for _, name := range []string{status.GoodRevision, status.PreviousGoodRevision} {
		if i := revisionIndex(history, name); i >= 0 && name != status.Revision {
			return history[i], nil
		}
	}
	for _, earlier := range history {
		if earlier.Name != status.Revision {
			return earlier, nil
		}
	}
	return nil, errors.New("it has no earlier revision")
}

func revisionIndex(history []*revision.Revision, name string) int {
	return slices.IndexFunc(history, func(r *revision.Revision) bool { return r.Name == name })
}
