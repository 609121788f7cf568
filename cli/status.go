package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/cli/internal/overview"
	"nave.dev/nave/pkg/assignment"
)

type statusOptions struct {
	everywhere, watch bool
	output            format
}

func statusCommand(env *environment) *cobra.Command {
	var options statusOptions
	cmd := &cobra.Command{
		Use:   "status [KIND/NAME]",
		Short: "Show the fleet and its resources, or one resource by cluster",
		Example: "  nave status\n" +
			"  nave status app/shop --watch",
		Args:              func(cmd *cobra.Command, args []string) error { return resourceOrAll(cmd, args, options.everywhere) },
		ValidArgsFunction: firstArgument(live(env, references(allKinds()...))),
		RunE:              func(cmd *cobra.Command, args []string) error { return options.run(cmd.Context(), env, args) },
	}
	addAllNamespaces(cmd.Flags(), &options.everywhere)
	cmd.Flags().BoolVarP(&options.watch, "watch", "w", false, "keep showing changes")
	options.output.add(cmd.Flags())
	return cmd
}

func (o *statusOptions) run(ctx context.Context, env *environment, args []string) error {
	if len(args) == 0 {
		return o.showFleet(ctx, env)
	}
	switch id, err := parseReference(args[0], allKinds()); {
	case err != nil:
		return err
	case !slices.Contains(placedKinds(), id.Kind):
		return o.showSingle(ctx, env, id)
	}
	s, err := openSubject(ctx, env, args[0])
	if err != nil {
		return err
	}
	return o.showResource(ctx, s)
}

func (o *statusOptions) showFleet(ctx context.Context, env *environment) error {
	hub, err := env.hub(ctx)
	if err != nil {
		return err
	}
	namespace, err := env.scope(o.everywhere)
	if err != nil {
		return err
	}
	spokes, resources := &collection{kind: kindSpokeCluster, optional: true}, resourceCollections(namespace)
	for _, c := range resources {
		c.optional = true
	}
	sessions := &collection{kind: assignment.KindSession, namespace: namespace, optional: true}
	workflows := &collection{kind: assignment.KindWorkflow, namespace: namespace, optional: true}
	return o.show(ctx, env, hub, append(resources, spokes, sessions, workflows), func() (result, error) {
		return fleetOverview(namespace, spokes, sessions, workflows, resources)
	})
}

func fleetOverview(namespace string, spokes, sessions, workflows *collection, collections []*collection) (result, error) {
	fleet := overview.Fleet{Namespace: namespace, Clusters: []overview.Cluster{}, Resources: []overview.Headline{}}
	for _, c := range slices.Concat([]*collection{spokes}, collections, []*collection{sessions, workflows}) {
		if c.forbidden {
			fleet.Forbidden = append(fleet.Forbidden, c.kind)
		}
	}
	if len(fleet.Forbidden) == len(collections)+3 {
		where := "in the namespace " + namespace
		if namespace == "" {
			where = "across namespaces"
		}
		return nil, fmt.Errorf("you may list none of nave's kinds %s; choose a namespace with -n, or ask the hub's administrator", where)
	}
	clusters, err := sumUpAll(spokes, overview.ClusterOf)
	if fleet.Clusters = append(fleet.Clusters, clusters...); err != nil {
		return nil, err
	}
	if fleet.Sessions, err = sumUpAll(sessions, overview.SessionOf); err != nil {
		return nil, err
	}
	if fleet.Workflows, err = sumUpAll(dropSpecs(workflows), overview.WorkflowOf); err != nil {
		return nil, err
	}
	resources, err := resourcesIn(collections...)
	for _, r := range resources {
		fleet.Resources = append(fleet.Resources, overview.HeadlineOf(r))
	}
	return fleet, err
}

func (o *statusOptions) showResource(ctx context.Context, s subject) error {
	one, current := s.track()
	return o.show(ctx, s.env, s.hub, []*collection{one}, func() (result, error) {
		object, err := current()
		if err != nil {
			return nil, err
		}
		resource, err := s.kind.Decode(object)
		if resource == nil {
			return nil, err
		}
		return overview.DetailOf(resource), nil
	})
}

func (o *statusOptions) show(
	ctx context.Context, env *environment, hub client.WithWatch, collections []*collection, view func() (result, error),
) error {
	if !o.watch {
		if err := loadAll(ctx, hub, collections); err != nil {
			return err
		}
		r, err := view()
		if err != nil {
			return err
		}
		return o.output.print(env.Out, r)
	}
	out := newStream(env.Out, o.output)
	watcher := observer{hub: hub, collections: collections, warn: warnBelow(out.screen, env)}
	watcher.look = func() (bool, error) {
		r, err := view()
		if err != nil {
			return false, err
		}
		return false, out.print(r)
	}
	err := watcher.run(ctx)
	if ctx.Err() != nil {
		// An interrupt is how a watch is meant to end, so there is nothing to say about it.
		return exitError{code: interruptedCode}
	}
	return err
}
