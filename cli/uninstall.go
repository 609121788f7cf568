package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"

	"nave.dev/nave/pkg/install"
)

func uninstallCommand(env *environment) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "uninstall --yes",
		Short: "Remove nave from the hub, and leave all work running",
		Long: "Delete nave's Deployment, roles, mailboxes and CRDs from the hub. Deleting the CRDs deletes all Apps and other resources.\n" +
			"What runs on the spokes keeps running. The command also finishes a removal that was begun by hand.",
		Example: "  nave uninstall --yes --context old-hub",
		Args:    noArguments,
	}
	confirmed := cmd.Flags().Bool("yes", false, "confirm that all of nave's resources on this cluster are to be deleted")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		hub, err := env.connect(cmd.Context(), func(ctx context.Context, config *rest.Config) error {
			if !*confirmed {
				return fmt.Errorf("this deletes all Apps and other resources of nave at %s; pass --yes if you mean that", config.Host)
			}
			return requireCluster(ctx, config)
		})
		if err != nil {
			return err
		}
		spokeName, err := install.EnrolledAs(cmd.Context(), hub)
		if err != nil {
			return err
		}
		if err := install.RemoveHub(cmd.Context(), hub, spokeName != ""); err != nil {
			return err
		}
		env.sayf("The cluster at %s is no longer a hub. Work keeps running, and each agent keeps repairing it until you remove that agent.", hub.Config.Host)
		if spokeName != "" {
			env.sayf("This cluster is also the spoke %s, so nave-system and the Assignment CRD stay.", spokeName)
		}
		return nil
	}
	return cmd
}
