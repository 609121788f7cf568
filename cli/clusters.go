package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"

	"nave.dev/nave/cli/internal/clusterlist"
	"nave.dev/nave/cli/internal/hubclient"
)

func clustersCommand(env *environment) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "clusters",
		Short: "List the clusters that you can place work on, with their labels",
		Long: "List the fleet's clusters with their labels, taints, approval rule and windows.\n" +
			"With -n, or without the right to list SpokeClusters, list the clusters that admit the namespace.",
		Example: "  nave clusters\n  nave clusters -n shop -l region=eu\n  nave clusters -o json",
		Args:    noArguments,
	}
	output := addOutput(cmd, "")
	selector := cmd.Flags().StringP("selector", "l", "", "only clusters whose labels match this selector, such as region=eu")
	var query clusterlist.Query
	cmd.PreRunE = func(*cobra.Command, []string) (err error) {
		query.Admitting = *env.flags.Namespace != ""
		query.Selector, err = labels.Parse(*selector)
		if err != nil {
			return fmt.Errorf("--selector: %w", err)
		}
		return nil
	}
	cmd.RunE = env.onHub(func(ctx context.Context, hub *hubclient.Hub, _ []string) error {
		list, err := query.Find(ctx, hub)
		if err != nil {
			return err
		}
		return output.print(env, list)
	})
	return cmd
}
