package cli

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"nave.dev/nave/pkg/install"
)

func initCommand(env *environment) *cobra.Command {
	var deployment deploymentFlags
	cmd := &cobra.Command{
		Use:     "init",
		Short:   "Install or upgrade the hub",
		Long:    "Install nave's kinds, roles and Deployment on the cluster that is to be the hub. Run it again to upgrade.",
		Example: "  nave init\n  nave init --image registry.example.com/nave:TAG",
		Args:    noArguments,
		RunE:    func(cmd *cobra.Command, _ []string) error { return initHub(cmd.Context(), env, deployment) },
	}
	deployment.add(cmd.Flags(), "nave hub")
	return cmd
}

func initHub(ctx context.Context, env *environment, deployment deploymentFlags) error {
	if err := deployment.check(); err != nil {
		return err
	}
	config, err := env.config()
	if err != nil {
		return err
	}
	hub, err := env.connect(ctx, config)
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
	image := deployment.chooseImage(running)
	manifests, err := install.Hub(image)
	if err != nil {
		return err
	}
	if err := manifests.Apply(ctx, hub); err != nil {
		return err
	}
	if image == "" {
		env.sayf("The hub at %s is prepared. Run `nave hub` against it.", config.Host)
	} else {
		env.sayf("The hub at %s is installed, with the image %s.", config.Host, image)
	}
	env.sayf("Add a cluster with `nave join NAME --spoke-kubeconfig FILE`.")
	return nil
}

// deploymentFlags says whether, and from which image, a command deploys a process of nave.
type deploymentFlags struct {
	image string
	skip  bool
}

func (d *deploymentFlags) add(flags *pflag.FlagSet, process string) {
	flags.StringVar(&d.image, "image", "", "nave's image (default: the one that the hub runs, or else "+install.DefaultImage()+")")
	flags.BoolVar(&d.skip, "no-deploy", false, "leave out the Deployment, to run \""+process+"\" yourself")
}

func (d deploymentFlags) check() error {
	if d.skip && d.image != "" {
		return errors.New("--image has no use with --no-deploy; leave one out")
	}
	return nil
}

// chooseImage returns "" when nothing is to be deployed.
func (d deploymentFlags) chooseImage(hub install.Deployed) string {
	if d.skip {
		return ""
	}
	return cmp.Or(d.image, hub.Image, install.DefaultImage())
}
