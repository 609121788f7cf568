package cli

import (
	"cmp"
	"context"
	"slices"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/cli/internal/hubclient"
	"nave.dev/nave/cli/internal/overview"
	"nave.dev/nave/cli/internal/remote"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/tunnel"
)

func eventsCommand(env *environment) *cobra.Command {
	cmd := &cobra.Command{
		Use:               "events KIND/NAME",
		Short:             "List the events of a resource, and of its objects and pods on every cluster",
		Example:           "  nave events app/shop\n  nave events bundle/orders --cluster eu-1 --warnings",
		Args:              oneResource,
		ValidArgsFunction: completeResource(env, kinds.OfResources...),
	}
	cluster := cmd.Flags().String("cluster", "", "leave out the other clusters")
	warnings := cmd.Flags().Bool("warnings", false, "only events of the type Warning")
	output := addOutput(cmd, "")
	var id v1alpha1.ResourceID
	cmd.PreRunE = func(_ *cobra.Command, args []string) (err error) {
		id, err = parseReference(args[0], kinds.OfResources)
		return err
	}
	cmd.RunE = env.onHub(func(ctx context.Context, hub *hubclient.Hub, _ []string) error {
		var missed gaps
		target := remote.Target{
			Hub: hub, Request: tunnel.Request{Resource: hubclient.ID(id.Kind, hub.Namespace, id.Name), Cluster: *cluster},
			Missed: func(gap tunnel.Gap) { missed.warn(env, gap, false) },
		}
		if err := target.Check(ctx); err != nil {
			return err
		}
		events, err := target.Events(ctx)
		if err != nil {
			return err
		}
		events = slices.DeleteFunc(events, func(event tunnel.Event) bool { return *warnings && event.Type != corev1.EventTypeWarning })
		clusters, incomplete := missed.incomplete()
		found := overview.Events{Events: append([]tunnel.Event{}, events...), Incomplete: clusters, Namespaces: target.Request.Resource.Namespace == ""}
		return cmp.Or(output.print(env, found), incomplete)
	})
	return cmd
}
