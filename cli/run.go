package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/cli/internal/hubclient"
	"nave.dev/nave/cli/internal/overview"
	"nave.dev/nave/cli/internal/runs"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/names"
)

type runOptions struct {
	parameters []string
	follows    bool
	timeout    timeout

	request runs.Request
}

func runCommand(env *environment) *cobra.Command {
	var o runOptions
	cmd := &cobra.Command{
		Use:   "run WORKFLOW",
		Short: "Start a run of a Workflow",
		Long: "Start a run, and print its name. With --follow, show its steps as they run, and exit with 0 if the run succeeds and\n" +
			"with 1 if not. Ctrl-C and --timeout end this command, and the run continues.",
		Example:           "  nave run report -p day=monday --follow",
		ValidArgsFunction: firstArgument(fromHub(env, namesOf(assignment.KindWorkflow))),
		PreRunE:           func(_ *cobra.Command, args []string) error { return o.parse(args) },
		RunE:              env.onHub(func(ctx context.Context, hub *hubclient.Hub, _ []string) error { return o.run(ctx, env, hub) }),
	}
	cmd.Flags().StringArrayVarP(&o.parameters, "parameter", "p", nil, "parameter of the run, as NAME=VALUE; may be repeated")
	cmd.Flags().StringVar(&o.request.Cluster, "cluster", "", "run on this cluster, ignoring the Workflow's placement")
	cmd.Flags().BoolVarP(&o.follows, "follow", "f", false, "show the run's progress, and exit with its result")
	o.timeout.add(cmd.Flags(), "the run")
	return cmd
}

func (o *runOptions) parse(args []string) error {
	workflow, isWorkflow := nameOf(assignment.KindWorkflow, append(args, "")[0])
	if len(args) != 1 || !isWorkflow {
		return errors.New("give the name of one Workflow, as in `nave run report`")
	}
	o.request.Workflow, o.request.Parameters = workflow, map[string]string{}
	for _, parameter := range o.parameters {
		name, value, hasValue := strings.Cut(parameter, "=")
		if _, twice := o.request.Parameters[name]; !hasValue || twice {
			return fmt.Errorf("-p %s: give each parameter once, as NAME=VALUE", name)
		}
		o.request.Parameters[name] = value
	}
	return o.timeout.check(o.follows, "--follow")
}

func (o *runOptions) run(ctx context.Context, env *environment, hub *hubclient.Hub) error {
	o.request.Namespace = hub.Namespace
	id, err := runs.Start(ctx, hub, o.request)
	if err != nil {
		return err
	}
	if o.follows {
		return o.follow(ctx, env, hub, id)
	}
	env.sayf("%s", overview.Reference(id))
	env.notef("Follow it with `nave status %s --watch`.", names.Arguments(id))
	return nil
}

func (o *runOptions) follow(ctx context.Context, env *environment, hub *hubclient.Hub, id v1alpha1.ResourceID) error {
	ctx, cancel := o.timeout.bound(ctx)
	defer cancel()
	var last overview.Run
	// The hub may delete a run as soon as it ends, so this has to see every version.
	err := hubclient.FollowObject(ctx, hub, id, hubclient.Summarizer(overview.RunOf), func(run overview.Run) (bool, error) {
		last = run
		done := run.Phase.Ended() || run.Stalled
		return done, env.screen.Show(run.Page(), done)
	})
	name, toCancel := overview.Reference(id), "`kubectl patch "+names.Arguments(id)+` --type merge -p '{"spec":{"cancel":true}}'`+"`"
	switch {
	case err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded):
		return fmt.Errorf("%s has not ended after %s, and goes on; to cancel it, run %s", name, o.timeout, toCancel)
	case err != nil && ctx.Err() != nil:
		env.notef("%s goes on; to cancel it, run %s.", name, toCancel)
		return exitCode(interruptedCode)
	case err != nil || last.Phase == v1alpha1.RunSucceeded:
		return err
	case last.Phase.Ended():
		return fmt.Errorf("%s has ended as %s: %s", name, last.Phase, last.Message)
	}
	return fmt.Errorf("%s is Stalled, and will continue once this is fixed: %s", name, last.Message)
}
