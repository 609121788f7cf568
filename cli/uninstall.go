package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"nave.dev/nave/pkg/install"
)

func uninstallCommand(env *environment) *cobra.Command {
	var sure bool
	cmd := &cobra.Command{
		Use:   "uninstall --yes",
		Short: "Remove the hub, and leave all work running",
		Long: "Delete nave's Deployment, roles, mailboxes and kinds from the hub, and with the kinds all Apps and other resources.\n" +
			"What runs on the spokes keeps running. It also finishes a removal that was begun by hand.",
		Example: "  nave uninstall --yes --context old-hub",
		Args:    noArguments,
		RunE:    func(cmd *cobra.Command, _ []string) error { return uninstall(cmd.Context(), env, sure) },
	}
	cmd.Flags().BoolVar(&sure, "yes", false, "confirm that all of nave's resources on this cluster are to be deleted")
	return cmd
}

func uninstall(ctx context.Context, env *environment, sure bool) error {
	config, err := env.config()
	if err != nil {
		return err
	}
	if !sure {
		return fmt.Errorf("this deletes all Apps and other resources of nave at %s; pass --yes if you mean that", config.Host)
	}
	hub, err := env.connect(ctx, config)
	if err != nil {
		return err
	}
	spokeName, err := install.EnrolledAs(ctx, hub)
	if err != nil {
		return err
	}
	if err := install.RemoveHub(ctx, hub, spokeName != ""); err != nil {
		return err
	}
	env.sayf("The cluster at %s is no hub any more. Work keeps running, and each agent repairs its share until it is removed.", config.Host)
	if spokeName != "" {
		env.sayf("This cluster is also the spoke %s, so nave-system and the Assignment CRD stay.", spokeName)
	}
	return nil
}
