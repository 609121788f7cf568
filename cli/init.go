package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"nave.dev/nave/cli/internal/membership"
	"nave.dev/nave/pkg/install"
)

func initCommand(env *environment) *cobra.Command {
	var deployment membership.Deployment
	cmd := &cobra.Command{
		Use:     "init",
		Short:   "Install or upgrade the hub",
		Long:    "Install nave's CRDs, roles and Deployment on the cluster that is to be the hub. Run it again to upgrade.",
		Example: "  nave init\n  nave init --image registry.example.com/nave:TAG",
		Args:    noArguments,
		PreRunE: func(*cobra.Command, []string) error { return checkDeployment(deployment) },
		RunE:    func(cmd *cobra.Command, _ []string) error { return initHub(cmd.Context(), env, deployment) },
	}
	addDeployment(cmd.Flags(), &deployment, "nave hub")
	return cmd
}

func initHub(ctx context.Context, env *environment, deployment membership.Deployment) error {
	hub, err := env.connect(ctx, requireCluster)
	if err != nil {
		return err
	}
	running, err := install.FindHub(ctx, hub)
	if err != nil {
		return err
	}
	if running.ByHelm {
		return errors.New("this hub was installed with Helm; upgrade or repair it with `helm upgrade`")
	}
	image := deployment.ChooseImage(running)
	if err := install.Hub(image).Apply(ctx, hub); err != nil {
		return err
	}
	if image == "" {
		env.sayf("The hub at %s is prepared. Run `nave hub` against it.", hub.Config.Host)
	} else {
		env.sayf("The hub at %s is installed, with the image %s.", hub.Config.Host, image)
	}
	env.sayf("Add a cluster with `nave join NAME --spoke-kubeconfig FILE`.")
	return nil
}

func addDeployment(flags *pflag.FlagSet, d *membership.Deployment, process string) {
	flags.StringVar(&d.Image, "image", "", "nave's image (default: the image that the hub runs, or else "+install.DefaultImage()+")")
	flags.BoolVar(&d.Skip, "no-deploy", false, "leave out the Deployment, to run \""+process+"\" yourself")
}

func checkDeployment(d membership.Deployment) error {
	if d.Skip && d.Image != "" {
		return errors.New("--image has no use with --no-deploy; leave one out")
	}
	return nil
}
