package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"nave.dev/nave/cli/internal/drain"
	"nave.dev/nave/cli/internal/hubclient"
	"nave.dev/nave/cli/internal/membership"
	"nave.dev/nave/cli/internal/overview"
	"nave.dev/nave/pkg/text"
)

type drainOptions struct {
	wait, all bool
	timeout   timeout
}

func drainCommand(env *environment) *cobra.Command {
	var o drainOptions
	cmd := &cobra.Command{
		Use:   "drain NAME",
		Short: "Move all work off a cluster, removing each share once its replacement is ready",
		Long: "Cordon a cluster and move its work to other clusters. The exit code is 0 once the cluster is empty, and 1 as soon\n" +
			"as nothing that is left can move. The hub keeps draining until `nave uncordon`, even if this command ends.\n" +
			"Add-ons (ClusterBundles whose placement has no count) stay on the cluster unless you pass --all.",
		Example:           "  nave plan --drain eu-1\n  nave drain eu-1 --timeout 10m",
		Args:              oneCluster,
		ValidArgsFunction: completeCluster(env),
		PreRunE:           func(*cobra.Command, []string) error { return o.timeout.check(o.wait, "--wait") },
		RunE: env.onHub(func(ctx context.Context, hub *hubclient.Hub, args []string) error {
			return o.run(ctx, env, hub, args[0])
		}),
	}
	cmd.Flags().BoolVar(&o.wait, "wait", true, "show the drain's progress, and exit with its result")
	cmd.Flags().BoolVar(&o.all, "all", false, "also remove the add-ons, once all other work has gone")
	o.timeout.add(cmd.Flags(), "the drain")
	return cmd
}

func (o drainOptions) run(ctx context.Context, env *environment, hub *hubclient.Hub, name string) error {
	if err := membership.Drain(ctx, hub, name, o.all); err != nil {
		return err
	}
	env.sayf("%s is cordoned and draining; `nave uncordon %[1]s` stops the drain.", name)
	if !o.wait {
		return nil
	}
	ctx, cancel := o.timeout.bound(ctx)
	defer cancel()
	progress, err := membership.FollowDrain(ctx, hub, name, env.screen.Show)
	stuck, addOns := progress.In(drain.Stuck), progress.In(drain.AddOn)
	if o.all && len(stuck) == 0 {
		stuck = addOns
	}
	switch {
	case err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded):
		return fmt.Errorf("%s is not empty after %s, and goes on draining%s", name, o.timeout, listItems(append(stuck, progress.In(drain.Moving)...)))
	case err != nil:
		return err
	case len(stuck) > 0:
		return fmt.Errorf("%s cannot leave %s%s", text.Count(len(stuck), "resource"), name, listItems(stuck))
	case len(addOns) > 0:
		env.sayf("%s is drained, but for %s%s.", name, text.Count(len(addOns), "add-on"), listItems(addOns))
	default:
		env.sayf("%s is drained.", name)
	}
	return nil
}

func listItems(items []drain.Item) string {
	if len(items) == 0 {
		return ""
	}
	var each []string
	for _, item := range items {
		each = append(each, overview.FullName(item.Resource))
	}
	return ": " + text.List(each, 10)
}
