package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/cli/internal/hubclient"
	"nave.dev/nave/cli/internal/resource"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/names"
)

// podKinds are the kinds of resource that have pods of their own.
var podKinds = slices.DeleteFunc(slices.Clone(kinds.Assigned), func(kind string) bool { return kind == assignment.KindMonitor })

var shortKinds = map[string]string{"pool": assignment.KindWorkerPool, "run": assignment.KindWorkflowRun}

// parseReference reads KIND/NAME, with the kind in any case, singular or plural, and with or without the API group. It
// reads every kind of resource, and names the suggested kinds in the error for an unknown kind.
func parseReference(reference string, suggested []string) (v1alpha1.ResourceID, error) {
	spelling, name, _ := strings.Cut(reference, "/")
	if name == "" || strings.Contains(name, "/") {
		return v1alpha1.ResourceID{}, fmt.Errorf("%q is not KIND/NAME, such as app/shop", reference)
	}
	singular := strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(spelling), "."+v1alpha1.GroupVersion.Group), "s")
	for _, kind := range kinds.OfResources {
		if singular == strings.ToLower(kind) || shortKinds[singular] == kind {
			return v1alpha1.ResourceID{Kind: kind, Name: name}, nil
		}
	}
	return v1alpha1.ResourceID{}, fmt.Errorf("unknown kind %q: use %s", spelling, strings.ToLower(oneOf(suggested)))
}

// nameOf reads NAME or KIND/NAME, for a command that takes only one kind.
func nameOf(kind, reference string) (name string, fits bool) {
	if id, err := parseReference(reference, kinds.OfResources); err == nil {
		return id.Name, id.Kind == kind
	}
	return reference, reference != "" && !strings.Contains(reference, "/")
}

// onResource completes a command whose one argument is the KIND/NAME of a resource that has revisions. Tab offers all
// such kinds, unless cmd has a completion of its own.
func onResource(env *environment, cmd *cobra.Command, run func(context.Context, resource.Handle) error) *cobra.Command {
	return onResourceOf(kinds.WithRevisions, env, cmd, run)
}

// onResourceOf is onResource for a command that takes further kinds.
func onResourceOf(taken []string, env *environment, cmd *cobra.Command, run func(context.Context, resource.Handle) error) *cobra.Command {
	cmd.Args = oneResource
	if cmd.ValidArgsFunction == nil {
		cmd.ValidArgsFunction = completeResource(env, taken...)
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		id, err := parseReference(args[0], taken)
		if err != nil {
			return err
		}
		if !slices.Contains(taken, id.Kind) {
			// Without a kubeconfig the advice is still right, and lacks only its -n.
			id.Namespace, _, _ = env.flags.ToRawKubeConfigLoader().Namespace()
			if id.Kind == assignment.KindWorkflow && slices.Contains(taken, assignment.KindWorkflowRun) {
				return errors.New("a Workflow goes to no cluster itself; name one of its runs, as workflowrun/NAME")
			}
			return fmt.Errorf("a %s has no shares or revisions; `nave status %s` shows its state", id.Kind, names.Arguments(id))
		}
		hub, err := env.hub(cmd.Context())
		if err != nil {
			return err
		}
		return run(cmd.Context(), resource.Handle{Hub: hub, ID: hubclient.ID(id.Kind, hub.Namespace, id.Name)})
	}
	return cmd
}
