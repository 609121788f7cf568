package cli

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"nave.dev/nave/cli/internal/overview"
	"nave.dev/nave/cli/internal/remote"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/tunnel"
)

// parallelNamespaces keeps the wait for a dead cluster from adding up.
const parallelNamespaces = 64

type podsOptions struct {
	target
	everywhere bool
	output     format
}

func podsCommand(env *environment) *cobra.Command {
	var options podsOptions
	cmd := &cobra.Command{
		Use:               "pods [KIND/NAME]",
		Short:             "List the pods of a resource, or of the namespace, on every cluster",
		Example:           "  nave pods\n  nave pods app/shop --component web",
		Args:              func(cmd *cobra.Command, args []string) error { return resourceOrAll(cmd, args, options.everywhere) },
		ValidArgsFunction: firstArgument(live(env, references(podKinds()...))),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := options.open(cmd.Context(), env, append(args, "")[0]); err != nil {
				return err
			}
			return options.list(cmd.Context())
		},
	}
	options.addFlags(cmd.Flags())
	addAllNamespaces(cmd.Flags(), &options.everywhere)
	options.output.add(cmd.Flags())
	return cmd
}

func (o *podsOptions) list(ctx context.Context) (err error) {
	namespaces := []string{o.request.Resource.Namespace}
	if o.everywhere {
		if namespaces, err = o.namespacesWithWork(ctx); err != nil {
			return err
		}
	}
	list := overview.Pods{Pods: []tunnel.Pod{}, Now: time.Now(), Namespaces: o.everywhere || namespaces[0] == ""}
	found := make([][]tunnel.Pod, len(namespaces))
	calls, ctx := errgroup.WithContext(ctx)
	calls.SetLimit(parallelNamespaces)
	for i, namespace := range namespaces {
		calls.Go(func() error {
			one := o.target
			one.request.Resource.Namespace = namespace
			line, err := one.view(ctx)
			if err == nil {
				found[i], err = one.pods(ctx, line)
			}
			if errors.Is(err, remote.ErrNoWork) {
				return nil
			}
			return err
		})
	}
	if err := calls.Wait(); err != nil {
		return err
	}
	list.Pods = append(list.Pods, slices.Concat(found...)...)
	list.Incomplete = o.gaps.clusters()
	if err := o.output.print(o.env.Out, list); err != nil {
		return err
	}
	return o.gaps.err()
}

// namespacesWithWork has an empty name among them if there is a ClusterBundle.
func (o *podsOptions) namespacesWithWork(ctx context.Context) (namespaces []string, err error) {
	collections := append(resourceCollections(""), &collection{kind: assignment.KindSession}, &collection{kind: assignment.KindWorkflowRun})
	for _, c := range collections {
		c.optional = c.kind == assignment.KindClusterBundle
	}
	err = loadAll(ctx, o.hub, collections)
	for _, c := range collections {
		for key := range c.objects {
			namespaces = append(namespaces, key.Namespace)
		}
	}
	slices.Sort(namespaces)
	return slices.Compact(namespaces), err
}
