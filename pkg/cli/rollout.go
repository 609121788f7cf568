package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"nave.dev/nave/pkg/kinds"
)

func rolloutCommand(env *environment) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rollout",
		Short: "Follow and steer the release of a change",
		Long: "Follow and steer the release of a change to an App, a Bundle, a ClusterBundle or a WorkerPool.\n" +
			"These commands write annotations and never the spec, so a Git sync does not revert them.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(
		rolloutStatusCommand(env),
		rolloutHistoryCommand(env),
		rolloutApproveCommand(env),
		rolloutPauseCommand(env),
		rolloutResumeCommand(env),
		rolloutUndoCommand(env),
		rolloutRestartCommand(env),
	)
	return cmd
}

func oneResource(cmd *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("give one KIND/NAME, as in `%s app/shop`", cmd.CommandPath())
	}
	return nil
}

// onSubject completes a command whose one argument is KIND/NAME.
func onSubject(env *environment, cmd *cobra.Command, run func(context.Context, subject) error) *cobra.Command {
	cmd.Args = oneResource
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if id, isSingle := parseSingle(args[0]); isSingle {
			return fmt.Errorf("a %s has no shares or revisions; `nave status %s` says how it stands, and why", id.Kind, args[0])
		}
		kind, name, err := kinds.Parse(args[0])
		if err != nil {
			return err
		}
		s := subject{env: env, kind: kind}
		s.key.Name = name
		if kind.Namespaced {
			if s.key.Namespace, err = env.namespace(); err != nil {
				return err
			}
		}
		if s.hub, err = env.hub(cmd.Context()); err != nil {
			return err
		}
		return run(cmd.Context(), s)
	}
	return cmd
}
