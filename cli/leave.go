package cli

import (
	"context"

	"github.com/spf13/cobra"

	"nave.dev/nave/cli/internal/hubclient"
	"nave.dev/nave/cli/internal/membership"
)

type leaveOptions struct {
	spoke      spokeFlags
	drain, now bool
	timeout    timeout
}

func leaveCommand(env *environment) *cobra.Command {
	var o leaveOptions
	cmd := &cobra.Command{
		Use:   "leave NAME",
		Short: "Take a cluster out of the fleet, and leave its work running",
		Long: "Delete a cluster's SpokeCluster and revoke its access to the hub. What runs on the cluster keeps running, unless\n" +
			"--drain moves it first. With --spoke-kubeconfig or --spoke-context, the agent is removed too.",
		Example:           "  nave leave eu-1\n  nave leave eu-1 --drain --spoke-kubeconfig eu-1.kubeconfig",
		Args:              oneCluster,
		ValidArgsFunction: completeCluster(env),
		PreRunE:           func(*cobra.Command, []string) error { return o.timeout.check(o.drain, "--drain") },
		RunE: env.onHub(func(ctx context.Context, hub *hubclient.Hub, args []string) error {
			return o.run(ctx, env, hub, args[0])
		}),
	}
	o.spoke.add(cmd.Flags())
	cmd.Flags().BoolVar(&o.drain, "drain", false, "move the cluster's work first, and keep the cluster in the fleet if some cannot move")
	cmd.Flags().BoolVar(&o.now, "now", false, "revoke access at once, without waiting for the agent to release the work")
	o.timeout.add(cmd.Flags(), "the drain")
	return cmd
}

func (o leaveOptions) run(ctx context.Context, env *environment, hub *hubclient.Hub, name string) error {
	spoke, err := o.spoke.open(ctx, env)
	if err != nil {
		return err
	}
	request, work := membership.LeaveRequest{Name: name, Spoke: spoke, Now: o.now}, "its work keeps running"
	if o.drain {
		request.Drain = func() error { return drainOptions{wait: true, timeout: o.timeout}.run(ctx, env, hub, name) }
		work = "its work has moved, except for any add-ons"
	}
	switch err := membership.Leave(ctx, hub, request); {
	case err != nil:
		return err
	case spoke != nil:
		env.sayf("%s has left: its access is revoked, its agent is removed, and %s.", name, work)
	default:
		env.sayf("%s has left: its access is revoked, and %s.", name, work)
		env.sayf("To remove its agent, run `nave leave %s --spoke-kubeconfig FILE`.", name)
	}
	return nil
}
