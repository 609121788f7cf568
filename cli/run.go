package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/cli/internal/overview"
	"nave.dev/nave/cli/internal/page"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/manifest"
)

type runOptions struct {
	parameters []string
	cluster    string
	follows    bool
	timeout    timeout
}

func runCommand(env *environment) *cobra.Command {
	var options runOptions
	cmd := &cobra.Command{
		Use:   "run WORKFLOW",
		Short: "Start a run of a Workflow",
		Long: "Start a run, and print its name. With --follow, show its steps as they go, and exit with 0 if it succeeds and\n" +
			"with 1 if not. Ctrl-C and --timeout leave the run going.",
		Example:           "  nave run report -p day=monday --follow",
		ValidArgsFunction: firstArgument(live(env, namesOf(assignment.KindWorkflow))),
		RunE: func(cmd *cobra.Command, args []string) error {
			name, isWorkflow := nameOf(assignment.KindWorkflow, append(args, "")[0])
			if len(args) != 1 || !isWorkflow {
				return errors.New("give the name of one Workflow, as in `nave run report`")
			}
			if err := options.timeout.check(options.follows, "--follow"); err != nil {
				return err
			}
			return options.start(cmd.Context(), env, name)
		},
	}
	cmd.Flags().StringArrayVarP(&options.parameters, "parameter", "p", nil, "parameter of the run, as NAME=VALUE; may be repeated")
	cmd.Flags().StringVar(&options.cluster, "cluster", "", "run on this cluster, whatever the Workflow's placement")
	cmd.Flags().BoolVarP(&options.follows, "follow", "f", false, "show the run as it goes, and exit with its result")
	options.timeout.add(cmd.Flags(), "the run")
	return cmd
}

func (o *runOptions) spec(workflow string) (v1alpha1.WorkflowRunSpec, error) {
	spec := v1alpha1.WorkflowRunSpec{WorkflowName: workflow, Parameters: map[string]string{}}
	for _, parameter := range o.parameters {
		name, value, hasValue := strings.Cut(parameter, "=")
		if _, twice := spec.Parameters[name]; !hasValue || twice {
			return spec, fmt.Errorf("-p %s: give each parameter once, as NAME=VALUE", name)
		}
		spec.Parameters[name] = value
	}
	if o.cluster != "" {
		spec.Placement = &v1alpha1.SinglePlacement{Match: v1alpha1.Match{Clusters: []string{o.cluster}}}
	}
	return spec, nil
}

func (o *runOptions) start(ctx context.Context, env *environment, name string) (err error) {
	run := &v1alpha1.WorkflowRun{ObjectMeta: metav1.ObjectMeta{GenerateName: name + "-", Labels: map[string]string{v1alpha1.LabelTrigger: v1alpha1.TriggerCommand}}}
	if run.Spec, err = o.spec(name); err != nil {
		return err
	}
	if run.Namespace, err = env.namespace(); err != nil {
		return err
	}
	hub, err := env.hub(ctx)
	if err != nil {
		return err
	}
	if err := checkClusterFlag(ctx, hub, o.cluster); err != nil {
		return err
	}
	var workflow v1alpha1.Workflow
	if err := hub.Get(ctx, client.ObjectKey{Namespace: run.Namespace, Name: name}, &workflow); apierrors.IsNotFound(err) {
		return noSuchResource(v1alpha1.ResourceID{Kind: assignment.KindWorkflow, Namespace: run.Namespace, Name: name})
	} else if err != nil {
		return fmt.Errorf("read workflow/%s: %w", name, err)
	}
	if _, err := kinds.Freeze(&manifest.Reader{}, &workflow, run, nil); err != nil {
		return fmt.Errorf("workflow/%s: %w", name, err)
	}
	if err := hub.Create(ctx, run); err != nil {
		return fmt.Errorf("start a run: %w", err)
	}
	if !o.follows {
		env.sayf("workflowrun/%s", run.Name)
		env.notef("Follow it with `nave status workflowrun/%s -n %s --watch`.", run.Name, run.Namespace)
		return nil
	}
	return o.follow(ctx, env, hub, run)
}

func (o *runOptions) follow(ctx context.Context, env *environment, hub client.WithWatch, run *v1alpha1.WorkflowRun) error {
	ctx, cancel := o.timeout.bound(ctx)
	defer cancel()
	one, screen := &collection{kind: assignment.KindWorkflowRun, namespace: run.Namespace, name: run.Name}, page.NewScreen(env.Out)
	var state overview.Run
	// A run that is not kept may be deleted as soon as it has ended, so no change can be passed over.
	watcher := observer{hub: hub, collections: []*collection{one}, warn: warnBelow(screen, env), eager: true}
	watcher.look = func() (bool, error) {
		seen, err := only[v1alpha1.WorkflowRun](one)
		if err != nil {
			return false, fmt.Errorf("workflowrun/%s was deleted before its end was seen", run.Name)
		}
		if state = overview.RunOf(seen); state.Phase.Ended() || state.Stalled {
			return true, screen.Finish(state.Page())
		}
		return false, screen.Show(state.Page())
	}
	switch err := watcher.run(ctx); {
	case err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded):
		return fmt.Errorf("workflowrun/%s has not ended after %s, and goes on; setting its spec.cancel stops it", run.Name, o.timeout)
	case err != nil && ctx.Err() != nil:
		env.notef("workflowrun/%s goes on; setting its spec.cancel stops it.", run.Name)
		return exitError{code: interruptedCode}
	case err != nil || state.Phase == v1alpha1.RunSucceeded:
		return err
	case state.Phase.Ended():
		return fmt.Errorf("workflowrun/%s has ended as %s: %s", run.Name, state.Phase, state.Message)
	}
	return fmt.Errorf("workflowrun/%s is Stalled, and goes on once that is mended: %s", run.Name, state.Message)
}
