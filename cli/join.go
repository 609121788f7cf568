package cli

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/pkg/enrol"
	"nave.dev/nave/pkg/install"
)

type joinOptions struct {
	spoke      spokeFlags
	print      bool
	enrolOnly  bool
	labels     []string
	address    hubAddressFlags
	deployment deploymentFlags
}

func joinCommand(env *environment) *cobra.Command {
	var options joinOptions
	cmd := &cobra.Command{
		Use:   "join NAME (--spoke-kubeconfig FILE | --print)",
		Short: "Add a cluster to the fleet",
		Long: "Register a cluster on the hub and install its agent.\n" +
			"Repeated, it gives the agent a new credential, ends all earlier ones, and touches no work.",
		Example: "  nave join eu-1 --spoke-kubeconfig eu-1.kubeconfig --label region=eu\n" +
			"  nave join eu-2 --print | kubectl --context eu-2 apply -f -",
		Args:              oneName,
		ValidArgsFunction: firstArgument(live(env, clusterNames)),
		RunE:              func(cmd *cobra.Command, args []string) error { return options.run(cmd.Context(), env, args[0]) },
	}
	flags := cmd.Flags()
	options.spoke.add(flags)
	options.address.add(flags)
	options.deployment.add(flags, "nave spoke")
	flags.BoolVar(&options.print, "print", false, "print a manifest to apply on the spoke, with a token that ends at the first heartbeat")
	flags.BoolVar(&options.enrolOnly, "enrol-only", false, "leave the agent to the Helm chart, and give the spoke only its credential and namespaces")
	flags.StringSliceVar(&options.labels, "label", nil, "label of the cluster, as KEY=VALUE; may be repeated")
	return cmd
}

func (o joinOptions) check() error {
	switch {
	case o.print && o.spoke.given():
		return errors.New("--print takes the place of access to the spoke; leave out --spoke-kubeconfig and --spoke-context")
	case !o.print && !o.spoke.given():
		return errors.New("pass --spoke-kubeconfig, or --print for a manifest to apply on the spoke")
	case o.enrolOnly && o.deployment != deploymentFlags{}:
		return errors.New("--enrol-only installs no agent; leave out --image and --no-deploy")
	}
	return o.deployment.check()
}

func (o joinOptions) run(ctx context.Context, env *environment, name string) error {
	if err := o.check(); err != nil {
		return err
	}
	labels, err := parseLabels(o.labels)
	if err != nil {
		return err
	}
	hub, err := env.hub(ctx)
	if err != nil {
		return err
	}
	address, err := o.hubAddress(env)
	if err != nil {
		return err
	}
	if err := o.address.probe(ctx, env, hub, address); err != nil {
		return err
	}
	spoke := &spokeAccess{}
	if !o.print {
		if spoke, err = o.spoke.open(ctx, env); err != nil {
			return err
		}
	}
	manifestsFor, err := o.chooseManifests(ctx, hub, spoke)
	if err != nil {
		return err
	}
	if err := register(ctx, env, hub, applicant{name: name, id: spoke.id, labels: labels}); err != nil {
		return err
	}
	enrolment, expires, err := enrol.Issue(ctx, hub, name, address)
	if err != nil {
		return err
	}
	manifests, err := manifestsFor(enrolment)
	if err != nil {
		return err
	}
	if o.print {
		env.notef("Apply this manifest on %s with kubectl. Keep it secret: its token works until the first heartbeat, or until %s.",
			name, expires.UTC().Format(time.RFC3339))
		return manifests.Print(env.Out)
	}
	return o.install(ctx, env, name, spoke, manifests)
}

// chooseManifests leaves an agent that Helm has installed to Helm, whose next upgrade would conflict with an apply of ours.
func (o joinOptions) chooseManifests(
	ctx context.Context, hub client.Reader, spoke *spokeAccess,
) (manifestsFor func(enrol.Enrolment) (install.Manifests, error), err error) {
	var agent, running install.Deployed
	if !o.print {
		if agent, err = install.FindAgent(ctx, spoke); err != nil {
			return nil, err
		}
	}
	switch {
	case agent.ByHelm && o.deployment != deploymentFlags{}:
		return nil, errors.New("this agent was installed with Helm; change it with `helm upgrade`, and leave out --image and --no-deploy")
	case agent.ByHelm || o.enrolOnly:
		return install.Enrolment, nil
	case o.deployment == deploymentFlags{}:
		running, err = install.FindHub(ctx, hub)
	}
	return func(enrolment enrol.Enrolment) (install.Manifests, error) {
		return install.Spoke(enrolment, o.deployment.chooseImage(running))
	}, err
}

func (o joinOptions) hubAddress(env *environment) (enrol.Hub, error) {
	config, err := env.config()
	if err != nil {
		return enrol.Hub{}, err
	}
	return o.address.resolve(config, !o.deployment.skip)
}

func (o joinOptions) install(ctx context.Context, env *environment, name string, spoke *spokeAccess, manifests install.Manifests) error {
	previous, err := install.EnrolledAs(ctx, spoke)
	if err != nil {
		return err
	}
	if err := manifests.Apply(ctx, spoke); err != nil {
		return err
	}
	if previous != "" && previous != name {
		env.notef("This cluster was enrolled as %s. Its agent keeps that name for as long as a hub still accepts it.", previous)
	}
	switch {
	case o.deployment.skip:
		env.sayf("%s has joined. It turns Ready once you run `nave spoke` with its kubeconfig.", name)
	case o.enrolOnly:
		env.sayf("%s has joined. It turns Ready once the Helm chart's agent runs there.", name)
	default:
		env.sayf("%s has joined. Watch it turn Ready with `kubectl get spokes --watch`.", name)
	}
	return nil
}
