package cli

import (
	"context"

	"github.com/spf13/cobra"

	"nave.dev/nave/cli/internal/resource"
	"nave.dev/nave/pkg/assignment"
)

func rolloutCommand(env *environment) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rollout",
		Short: "Follow and control the rollout of a change",
		Long: "Follow and control the rollout of a change to an App, a Bundle, a ClusterBundle, a WorkerPool or a Monitor.\n" +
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
		rolloutRefreshCommand(env),
	)
	return requireSubcommand(cmd)
}

func rolloutHistoryCommand(env *environment) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "history KIND/NAME",
		Short:   "List the revisions that the hub keeps, and how many clusters run each",
		Example: "  nave rollout history app/shop",
	}
	output := addOutput(cmd, "")
	return onResource(env, cmd, func(ctx context.Context, r resource.Handle) error {
		history, err := r.History(ctx)
		if err != nil {
			return err
		}
		return output.print(env, history)
	})
}

func rolloutApproveCommand(env *environment) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "approve KIND/NAME",
		Short:   "Approve the newest revision for a stage that requires approval",
		Example: "  nave rollout approve app/shop\n  nave rollout approve app/shop --stage prod",
	}
	stage := cmd.Flags().String("stage", "", "stage to approve, even before the rollout reaches it (default: the stage that is waiting)")
	expected := cmd.Flags().String("revision", "", "approve only if this is the newest revision")
	return onResource(env, cmd, func(ctx context.Context, r resource.Handle) error {
		return env.report(r.Approve(ctx, *stage, *expected))
	})
}

func rolloutPauseCommand(env *environment) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "pause KIND/NAME",
		Short:   "Stop rolling out new revisions; scaling, failover and rollback continue",
		Example: "  nave rollout pause app/shop",
	}
	return onResource(env, cmd, func(ctx context.Context, r resource.Handle) error {
		return env.report(r.Pause(ctx))
	})
}

func rolloutResumeCommand(env *environment) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "resume KIND/NAME",
		Short: "End a pause or an undo, and retry what has failed",
		Long: "End a pause or an undo, roll out a failed revision again, and run failed Jobs again.\n" +
			"After the hub was restored from a backup, this also makes spokes that report Rewound accept the hub's older state.",
		Example: "  nave rollout resume app/shop",
	}
	return onResource(env, cmd, func(ctx context.Context, r resource.Handle) error {
		return env.report(r.Resume(ctx, ""))
	})
}

func rolloutUndoCommand(env *environment) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "undo KIND/NAME",
		Short: "Return every cluster to an earlier revision at once",
		Long: "Return every cluster to an earlier revision at once, skipping the stages. No Job runs again, and no CRD changes.\n" +
			"The spec stays as it is, so the resource is Stalled until you change the spec or resume the rollout.",
		Example: "  nave rollout undo app/shop\n  nave rollout undo app/shop --to-revision 3",
	}
	to := cmd.Flags().String("to-revision", "", "name or number of the revision to return to (default: the last good revision before the newest)")
	expected := cmd.Flags().String("revision", "", "undo only if this is the newest revision")
	return onResource(env, cmd, func(ctx context.Context, r resource.Handle) error {
		return env.report(r.Undo(ctx, *to, *expected))
	})
}

func rolloutRestartCommand(env *environment) *cobra.Command {
	cmd := &cobra.Command{
		Use:               "restart KIND/NAME",
		Short:             "Replace the pods of an App or a bundle, or a WorkerPool's idle workers, stage by stage; Jobs do not run again",
		Example:           "  nave rollout restart app/shop --component web\n  nave rollout restart bundle/orders",
		ValidArgsFunction: completeResource(env, assignment.KindApp, assignment.KindBundle, assignment.KindClusterBundle, assignment.KindWorkerPool),
	}
	component := cmd.Flags().String("component", "", "only this component of an App, or this workload of a bundle as NAME or KIND/NAME")
	return onResource(env, cmd, func(ctx context.Context, r resource.Handle) error {
		return env.report(r.Restart(ctx, *component))
	})
}

func rolloutRefreshCommand(env *environment) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "refresh KIND/NAME",
		Short: "Check a bundle's source for a new version or commit now",
		Long: "Check a bundle's source for a new version or commit now, and wait for the result.\n" +
			"The clusters are also asked again for what its chart looks up.",
		Example:           "  nave rollout refresh bundle/orders\n  nave rollout refresh clusterbundle/metrics",
		ValidArgsFunction: completeResource(env, assignment.KindBundle, assignment.KindClusterBundle),
	}
	return onResource(env, cmd, func(ctx context.Context, r resource.Handle) error {
		return env.report(r.Refresh(ctx))
	})
}
