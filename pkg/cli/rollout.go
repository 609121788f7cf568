package cli

import (
	"github.com/spf13/cobra"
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
