package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/cli/internal/drain"
	"nave.dev/nave/cli/internal/overview"
	"nave.dev/nave/pkg/text"
)

type drainOptions struct {
	wait    bool
	all     bool
	timeout timeout
}

func drainCommand(env *environment) *cobra.Command {
	var options drainOptions
	cmd := &cobra.Command{
		Use:   "drain NAME",
		Short: "Move all work off a cluster, each share once its replacement is ready",
		Long: "Cordon a cluster and move its work to the others. The exit code is 0 once the cluster is empty, and 1 as soon as\n" +
			"all that is left cannot move. The hub goes on draining until `nave uncordon`, whether or not this command waits.\n" +
			"Add-ons, which are the ClusterBundles without a count, stay unless you give --all.",
		Example:           "  nave plan --drain eu-1\n  nave drain eu-1 --timeout 10m",
		Args:              oneName,
		ValidArgsFunction: firstArgument(live(env, clusterNames)),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := options.timeout.check(options.wait, "--wait"); err != nil {
				return err
			}
			hub, err := env.hub(cmd.Context())
			if err != nil {
				return err
			}
			return options.run(cmd.Context(), env, hub, args[0])
		},
	}
	cmd.Flags().BoolVar(&options.wait, "wait", true, "show the drain as it goes, and exit with its result")
	cmd.Flags().BoolVar(&options.all, "all", false, "also remove the add-ons, once all other work has gone")
	options.timeout.add(cmd.Flags(), "the drain")
	return cmd
}

func (o drainOptions) run(ctx context.Context, env *environment, hub client.WithWatch, name string) error {
	if _, err := editCluster(ctx, hub, name, func(spec *v1alpha1.SpokeClusterSpec) { drain.Begin(spec, time.Now(), o.all) }); err != nil {
		return err
	}
	env.sayf("%s is cordoned and draining; `nave uncordon %[1]s` ends that.", name)
	if !o.wait {
		return nil
	}
	ctx, cancel := o.timeout.bound(ctx)
	defer cancel()
	progress, err := followDrain(ctx, env, hub, name)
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
		return nil
	}
	env.sayf("%s is drained.", name)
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
