package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/cli/internal/hubclient"
	"nave.dev/nave/cli/internal/overview"
	"nave.dev/nave/cli/internal/remote"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/tunnel"
)

// targetFlags holds the flags that select pods, for pods, logs, exec, cp and port-forward.
type targetFlags struct {
	request tunnel.Request
	step    string
	gaps
}

const firstContainer = "name of the container (default: the first container of the pod's template)"

// addTargetFlags also declares --container, unless the help text for that is empty.
func addTargetFlags(cmd *cobra.Command, containerHelp string) *targetFlags {
	t, flags := &targetFlags{}, cmd.Flags()
	flags.StringVar(&t.request.Cluster, "cluster", "", "only on this cluster")
	flags.StringVar(&t.request.Component, "component", "", "only this component of an App")
	flags.StringVar(&t.step, "step", "", "only this step of a WorkflowRun")
	flags.StringVar(&t.request.Pod, "pod", "", "only this pod")
	if containerHelp != "" {
		flags.StringVarP(&t.request.Container, "container", "c", "", containerHelp)
	}
	return t
}

// parsePodOwner reads the KIND/NAME of a resource that has pods.
func parsePodOwner(reference string) (v1alpha1.ResourceID, error) {
	id, err := parseReference(reference, podKinds)
	switch id.Kind {
	case assignment.KindWorkflow:
		err = errors.New("a Workflow has no pods of its own; name one of its runs, as workflowrun/NAME")
	case assignment.KindMonitor:
		err = errors.New("a Monitor counts pods and gives no way into them; name the resource that created them")
	}
	return id, err
}

// open connects to the hub, and selects the pods of KIND/NAME, or of the whole namespace for "".
func (t *targetFlags) open(ctx context.Context, env *environment, reference string) (target remote.Target, err error) {
	var id v1alpha1.ResourceID
	if reference != "" {
		id, err = parsePodOwner(reference)
	}
	switch {
	case err != nil:
		return target, err
	case t.request.Component != "" && t.step != "":
		return target, errors.New("give either --component or --step")
	case t.request.Component != "" && reference != "" && id.Kind != assignment.KindApp:
		return target, fmt.Errorf("%s has no components; --component is for an App, and --step for a WorkflowRun", overview.Reference(id))
	case t.step != "" && reference != "" && id.Kind != assignment.KindWorkflowRun:
		return target, fmt.Errorf("%s has no steps; --step is for a WorkflowRun, and --component for an App", overview.Reference(id))
	}
	hub, err := env.hub(ctx)
	if err != nil {
		return target, err
	}
	t.request.Resource, t.request.Component = hubclient.ID(id.Kind, hub.Namespace, id.Name), cmp.Or(t.request.Component, t.step)
	target = remote.Target{Hub: hub, Request: t.request, Missed: func(gap tunnel.Gap) { t.warn(env, gap, t.request.Follow) }}
	return target, target.Check(ctx)
}
