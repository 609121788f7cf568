package cli

import (
	"context"

	"github.com/spf13/cobra"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/decide/kinds"
)

func rolloutPauseCommand(env *environment) *cobra.Command {
	return onSubject(env, &cobra.Command{
		Use:     "pause KIND/NAME",
		Short:   "Release nothing new until resumed; scaling, failover and rollback go on",
		Example: "  nave rollout pause app/shop",
	}, pauseRollout)
}

func pauseRollout(ctx context.Context, s subject) error {
	var already bool
	err := s.annotate(ctx, func(_ kinds.Resource, annotations map[string]string) error {
		already = annotations[v1alpha1.AnnotationPaused] == "true"
		annotations[v1alpha1.AnnotationPaused] = "true"
		return nil
	})
	switch {
	case err != nil:
		return err
	case already:
		s.env.sayf("%s is already paused.", s)
	default:
		s.env.sayf("%s is paused.", s)
	}
	return nil
}

func rolloutResumeCommand(env *environment) *cobra.Command {
	return onSubject(env, &cobra.Command{
		Use:   "resume KIND/NAME",
		Short: "End a pause or an undo, and try again what has failed",
		Long: "End a pause or an undo, release a failed revision again, and run failed Jobs again.\n" +
			"After the hub was restored from a backup, this also overrules spokes that report Rewound.",
		Example: "  nave rollout resume app/shop",
	}, resumeRollout)
}

func resumeRollout(ctx context.Context, s subject) error {
	var again string
	err := s.annotate(ctx, func(r kinds.Resource, annotations map[string]string) error {
		again = r.Status().FailedRevision
		if undoStands(r) {
			again = r.Status().Revision
		}
		delete(annotations, v1alpha1.AnnotationPaused)
		delete(annotations, v1alpha1.AnnotationUndo)
		annotations[v1alpha1.AnnotationResume] = freshWord()
		return nil
	})
	switch {
	case err != nil:
		return err
	case again != "":
		s.env.sayf("%s is resumed: revision %s is released again.", s, again)
	default:
		s.env.sayf("%s is resumed.", s)
	}
	return nil
}
