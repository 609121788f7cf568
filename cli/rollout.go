package cli

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"nave.dev/nave/cli/internal/resource"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/kinds"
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
		Use:   "approve KIND/NAME",
		Short: "Approve a revision for a stage or for clusters that require approval",
		Long: "Approve the newest revision, in your name, for what waits: a stage with requireApproval, which takes the right to edit the\n" +
			"resource, or clusters with requireApproval, which takes the role nave-approver. Such clusters also wait for an approval of a WorkflowRun.",
		Example: "  nave rollout approve app/shop\n  nave rollout approve app/shop --stage prod\n  nave rollout approve app/shop --clusters eu-1,eu-2 --revision 5d41402abc\n" +
			"  nave rollout approve workflowrun/migrate-1",
	}
	var asked resource.Approval
	cmd.Flags().StringVar(&asked.Stage, "stage", "", "stage to approve, even before the rollout reaches it (default: the stage that is waiting)")
	cmd.Flags().StringSliceVar(&asked.Clusters, "clusters", nil, "clusters to approve, even before the rollout or a failover reaches them (default: those that are waiting)")
	cmd.Flags().StringVar(&asked.Revision, "revision", "", "approve only if this is the newest revision, or an earlier one that a cluster waits for")
	return onResourceOf(append(slices.Clone(kinds.WithRevisions), assignment.KindWorkflowRun), env, cmd, func(ctx context.Context, r resource.Handle) error {
		switch {
		case asked.Stage != "" && len(asked.Clusters) > 0:
			return errors.New("give either --stage or --clusters")
		case r.ID.Kind != assignment.KindWorkflowRun:
			return env.report(r.Approve(ctx, asked))
		case asked.Stage != "" || asked.Revision != "":
			return errors.New("a WorkflowRun has no stages and no revisions; leave --stage and --revision out")
		}
		return env.report(r.ApproveRun(ctx, asked.Clusters))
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
