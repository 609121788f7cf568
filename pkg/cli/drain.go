package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/internal/text"
	"nave.dev/nave/pkg/cli/internal/drain"
	"nave.dev/nave/pkg/cli/internal/overview"
)

type drainOptions struct {
	wait    bool
	timeout time.Duration
}

func drainCommand(env *environment) *cobra.Command {
	var options drainOptions
	cmd := &cobra.Command{
		Use:   "drain NAME",
		Short: "Move all work off a cluster, each share once its replacement is ready",
		Long: "Cordon a cluster and move its work to the others. The exit code is 0 once the cluster is empty, and 1 as soon as\n" +
			"all that is left cannot move. The hub goes on draining until `nave uncordon`, whether or not this command waits.",
		Example: "  nave plan --drain eu-1\n  nave drain eu-1 --timeout 10m",
		Args:    oneName,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := options.check(); err != nil {
				return err
			}
			hub, err := env.hub(cmd.Context())
			if err != nil {
				return err
			}
			return options.run(cmd.Context(), env, hub, args[0])
		},
	}
	cmd.Flags().BoolVar(&options.wait, "wait", true, "follow the drain to its end; if false, only begin it")
	cmd.Flags().DurationVar(&options.timeout, "timeout", 0, "how long to wait; 0 is for ever")
	return cmd
}

func (o drainOptions) check() error {
	switch {
	case o.timeout < 0:
		return errors.New("--timeout cannot be negative")
	case o.timeout > 0 && !o.wait:
		return errors.New("--timeout has no meaning with --wait=false")
	}
	return nil
}

func (o drainOptions) run(ctx context.Context, env *environment, hub client.WithWatch, name string) error {
	if _, err := editCluster(ctx, hub, name, func(spec *v1alpha1.SpokeClusterSpec) { drain.Begin(spec, time.Now()) }); err != nil {
		return err
	}
	env.sayf("%s is cordoned and draining; `nave uncordon %[1]s` ends that.", name)
	if !o.wait {
		return nil
	}
	if o.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, o.timeout)
		defer cancel()
	}
	progress, err := followDrain(ctx, env, hub, name)
	stuck := progress.In(drain.Stuck)
	switch {
	case err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded):
		return fmt.Errorf("%s is not empty after %s, and goes on draining%s", name, o.timeout, listItems(append(stuck, progress.In(drain.Moving)...)))
	case err != nil:
		return err
	case len(stuck) > 0:
		return fmt.Errorf("%s cannot leave %s%s", text.Count(len(stuck), "resource"), name, listItems(stuck))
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
