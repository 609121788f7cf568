package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/hashicorp/go-multierror"
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"nave.dev/nave/cli/internal/hubclient"
	"nave.dev/nave/cli/internal/membership"
)

type joinOptions struct {
	request membership.JoinRequest
	spoke   spokeFlags
	address membership.AddressOverride
	print   bool
	labels  []string
}

func joinCommand(env *environment) *cobra.Command {
	var o joinOptions
	cmd := &cobra.Command{
		Use:   "join NAME (--spoke-kubeconfig FILE | --print)",
		Short: "Add a cluster to the fleet",
		Long: "Register a cluster on the hub and install its agent.\n" +
			"Run it again to give the agent a new credential and revoke the earlier ones. That does not affect running work.",
		Example: "  nave join eu-1 --spoke-kubeconfig eu-1.kubeconfig --label region=eu\n" +
			"  nave join eu-2 --print | kubectl --context eu-2 apply -f -",
		Args:              oneCluster,
		ValidArgsFunction: completeCluster(env),
		PreRunE:           func(_ *cobra.Command, args []string) error { return o.parse(args[0]) },
		RunE:              env.onHub(func(ctx context.Context, hub *hubclient.Hub, _ []string) error { return o.run(ctx, env, hub) }),
	}
	flags := cmd.Flags()
	o.spoke.add(flags)
	addDeployment(flags, &o.request.Deployment, "nave spoke")
	flags.StringVar(&o.address.URL, "hub-url", "", "URL at which the agent reaches the hub's API server (default: from the kubeconfig)")
	flags.StringVar(&o.address.CAFile, "hub-ca", "", "PEM file of the certificate authority for --hub-url (default: from the kubeconfig)")
	flags.BoolVar(&o.print, "print", false, "print a manifest to apply on the spoke; its token works until the first heartbeat")
	flags.BoolVar(&o.request.EnrolOnly, "enrol-only", false, "create only the spoke's credential and namespaces, and leave the agent to the Helm chart")
	flags.StringSliceVar(&o.labels, "label", nil, "label of the cluster, as KEY=VALUE; may be repeated")
	return cmd
}

func (o *joinOptions) parse(name string) (err error) {
	switch {
	case o.print && o.spoke.given():
		return errors.New("--print takes the place of access to the spoke; leave out --spoke-kubeconfig and --spoke-context")
	case !o.print && !o.spoke.given():
		return errors.New("pass --spoke-kubeconfig, or --print for a manifest to apply on the spoke")
	case o.request.EnrolOnly && o.request.Deployment != membership.Deployment{}:
		return errors.New("--enrol-only installs no agent; leave out --image and --no-deploy")
	}
	o.request.Name = name
	o.request.Labels, err = parseLabels(o.labels)
	return cmp.Or(checkDeployment(o.request.Deployment), err)
}

func parseLabels(pairs []string) (map[string]string, error) {
	labels := map[string]string{}
	var problems *multierror.Error
	for _, pair := range pairs {
		key, value, isPair := strings.Cut(pair, "=")
		earlier, repeated := labels[key]
		faults := append(validation.IsQualifiedName(key), validation.IsValidLabelValue(value)...)
		switch {
		case !isPair:
			problems = multierror.Append(problems, fmt.Errorf("--label %q is not KEY=VALUE", pair))
		case len(faults) > 0:
			fault, _, _ := strings.Cut(faults[0], " (e.g.")
			problems = multierror.Append(problems, fmt.Errorf("--label %q is invalid: %s", pair, fault))
		case repeated && earlier != value:
			problems = multierror.Append(problems, fmt.Errorf("--label gives %s two values", key))
		}
		labels[key] = value
	}
	return labels, problems.ErrorOrNil()
}

func (o *joinOptions) run(ctx context.Context, env *environment, hub *hubclient.Hub) (err error) {
	request := o.request
	request.Address, err = o.address.Address(ctx, hub, !request.Deployment.Skip)
	if err != nil {
		return err
	}
	request.Spoke, err = o.spoke.open(ctx, env)
	if err != nil {
		return err
	}
	joined, err := membership.Join(ctx, hub, request)
	if err != nil {
		return err
	}
	if joined.FormerName != "" && joined.FormerName != request.Name {
		env.notef("This cluster was enrolled as %s. Its agent keeps that name for as long as a hub still accepts it.", joined.FormerName)
	}
	switch {
	case o.print:
		env.notef("Apply this manifest on %s with kubectl. Keep it secret: its token works until the first heartbeat, or until %s.",
			request.Name, joined.Expires.UTC().Format(time.RFC3339))
		return joined.Manifests.Print(env.Out)
	case request.Deployment.Skip:
		env.sayf("%s has joined. It turns Ready once you run `nave spoke` with its kubeconfig.", request.Name)
	case request.EnrolOnly:
		env.sayf("%s has joined. It turns Ready once the Helm chart's agent runs there.", request.Name)
	default:
		env.sayf("%s has joined. Watch it turn Ready with `kubectl get spokes --watch`.", request.Name)
	}
	return nil
}
