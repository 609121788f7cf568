package cli

import (
	"github.com/spf13/cobra"
)

func rolloutCommand(env *environment) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rollout",
		Short: "Follow and steer the release of a change",
		Long: "Follow and steer the release of a change to an App, a Bundle, a ClusterBundle, a WorkerPool or a Monitor.\n" +
			"These commands write annotations and never the spec, so a Git sync does not revert them.",
		Example: "  nave rollout status app/shop\n  nave rollout undo app/shop",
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
	return requireSubcommand(cmd)
}
