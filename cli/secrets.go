package cli

import (
	"context"

	"github.com/spf13/cobra"

	"nave.dev/nave/cli/internal/resource"
	"nave.dev/nave/pkg/assignment"
)

func secretsCommand(env *environment) *cobra.Command {
	recoverCmd := &cobra.Command{
		Use:   "recover app/NAME --cluster NAME",
		Short: "Copy the values of an App's generated Secrets from a cluster back to the hub",
		Long: "Copy the values that an App uses on one cluster into its generated Secrets on the hub, for example after losing the hub.\n" +
			"They replace the hub's values for the same keys, and are never printed. You need the edit role in the App's namespace.",
		Example:           "  nave secrets recover app/shop -n web --cluster eu-1",
		ValidArgsFunction: completeResource(env, assignment.KindApp),
	}
	cluster := recoverCmd.Flags().String("cluster", "", "cluster to read the values from; the App's status suggests one")
	discard := recoverCmd.Flags().Bool("discard", false, "give up the cluster's values, so that the hub's values, or new ones, replace them")
	cmd := &cobra.Command{Use: "secrets", Short: "Manage the Secrets that the hub generates for Apps", Example: recoverCmd.Example}
	cmd.AddCommand(onResource(env, recoverCmd, func(ctx context.Context, r resource.Handle) error {
		return env.report(r.RecoverSecrets(ctx, *cluster, *discard))
	}))
	return requireSubcommand(cmd)
}
