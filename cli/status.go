package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/cli/internal/hubclient"
	"nave.dev/nave/cli/internal/overview"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/kinds"
)

func statusCommand(env *environment) *cobra.Command {
	cmd := &cobra.Command{
		Use:               "status [KIND/NAME]",
		Short:             "Show the clusters and resources, or the state of one resource on each cluster",
		Example:           "  nave status\n  nave status app/shop --watch",
		ValidArgsFunction: completeResource(env, kinds.OfResources...),
	}
	allNamespaces, output := addAllNamespaces(cmd.Flags()), addOutput(cmd, "")
	watch := cmd.Flags().BoolP("watch", "w", false, "keep showing changes")
	cmd.Args = resourceOrAll(allNamespaces)
	var id v1alpha1.ResourceID
	cmd.PreRunE = func(_ *cobra.Command, args []string) (err error) {
		if len(args) > 0 {
			id, err = parseReference(args[0], kinds.OfResources)
		}
		return err
	}
	cmd.RunE = env.onHub(func(ctx context.Context, hub *hubclient.Hub, args []string) error {
		collections, summarize := fleetView(hub.Scope(*allNamespaces))
		if len(args) > 0 {
			collections, summarize = resourceView(hubclient.ID(id.Kind, hub.Namespace, id.Name))
		}
		show := func(write func(*environment, result) error) error {
			summary, err := summarize()
			if err != nil {
				return err
			}
			return write(env, summary)
		}
		if liveness := (hubclient.Liveness{Hub: hub}); liveness.Idle(ctx) {
			env.notef("warning: `nave hub` is not running, so these statuses may be out of date; `nave doctor` says more")
		}
		if !*watch {
			if err := hub.Load(ctx, collections...); err != nil {
				return err
			}
			return show(output.print)
		}
		err := hub.Follow(ctx, collections, func() (bool, error) { return false, show(output.update) })
		if ctx.Err() != nil {
			// An interrupt is the normal way to end a watch, so it gets no message.
			return exitCode(interruptedCode)
		}
		return err
	})
	return cmd
}

// resourceView returns what to read for the status of one resource, and the function that summarizes it once it is read.
func resourceView(id v1alpha1.ResourceID) ([]*hubclient.Collection, func() (result, error)) {
	c := &hubclient.Collection{Selection: hubclient.Selection(id)}
	return []*hubclient.Collection{c}, func() (result, error) {
		object, err := c.Only()
		switch {
		case err != nil:
			return nil, err
		case id.Kind == assignment.KindSession:
			return hubclient.Summarizer(overview.SessionOf)(object)
		case id.Kind == assignment.KindWorkflow:
			return hubclient.Summarizer(overview.WorkflowOf)(object)
		case id.Kind == assignment.KindWorkflowRun:
			return hubclient.Summarizer(overview.RunOf)(object)
		}
		r, err := hubclient.DecodeResource(object)
		if err != nil {
			return nil, err
		}
		return overview.DetailOf(r), nil
	}
}

// fleetView is resourceView for the clusters and all resources that the user may list, in one namespace or in all for "".
func fleetView(namespace string) ([]*hubclient.Collection, func() (result, error)) {
	clusters, resources := hubclient.Collect(hubclient.KindSpokeCluster, ""), hubclient.CollectAll(kinds.WithRevisions, namespace)
	sessions, workflows := hubclient.Collect(assignment.KindSession, namespace), hubclient.Collect(assignment.KindWorkflow, namespace)
	all := slices.Concat([]*hubclient.Collection{clusters}, resources, []*hubclient.Collection{sessions, workflows})
	for _, c := range all {
		c.Optional = true
	}
	return all, func() (result, error) {
		fleet := overview.Fleet{Namespace: namespace, Resources: []overview.Headline{}}
		for _, c := range all {
			if c.Forbidden {
				fleet.Forbidden = append(fleet.Forbidden, c.Kind)
			}
		}
		if len(fleet.Forbidden) == len(all) {
			return nil, fmt.Errorf("you may list none of nave's kinds %s; choose a namespace with -n, or ask the hub's administrator", overview.Where(namespace))
		}
		var clustersErr, sessionsErr, workflowsErr error
		fleet.Clusters, clustersErr = hubclient.Map(hubclient.Summarizer(overview.ClusterOf), clusters)
		fleet.Sessions, sessionsErr = hubclient.Map(hubclient.Summarizer(overview.SessionOf), sessions)
		fleet.Workflows, workflowsErr = hubclient.Map(hubclient.Summarizer(overview.WorkflowOf), workflows)
		decoded, err := hubclient.Map(hubclient.DecodeResource, resources...)
		for _, r := range decoded {
			fleet.Resources = append(fleet.Resources, overview.HeadlineOf(r))
		}
		return fleet, cmp.Or(clustersErr, sessionsErr, workflowsErr, err)
	}
}
