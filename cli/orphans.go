package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/go-multierror"
	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/cli/internal/orphans"
	"nave.dev/nave/cli/internal/overview"
)

// orphanScope says which orphans a command is about.
type orphanScope struct {
	env        *environment
	cluster    string
	everywhere bool
}

func orphansCommand(env *environment) *cobra.Command {
	scope := &orphanScope{env: env}
	var output format
	cmd := &cobra.Command{
		Use:   "orphans",
		Short: "List the work that spokes keep running and the hub no longer knows",
		Long: "List the work that spokes keep running and the hub no longer knows, as after a restore of the hub.\n" +
			"It covers every namespace unless you give one with -n, and changes nothing.",
		Example: "  nave orphans\n  nave orphans -n web --cluster eu-1",
		Args:    knownSubcommand,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, list, err := scope.find(cmd.Context(), scope.everywhere || *env.flags.Namespace == "")
			if err != nil {
				return err
			}
			return output.print(env.Out, list)
		},
	}
	cmd.PersistentFlags().StringVar(&scope.cluster, "cluster", "", "only on this cluster")
	addAllNamespaces(cmd.PersistentFlags(), &scope.everywhere)
	output.add(cmd.Flags())
	cmd.AddCommand(
		scope.endCommand("remove", "Delete orphans from their clusters, but for volume claims, CRDs and namespaces", v1alpha1.StateRemove),
		scope.endCommand("release", "Have clusters forget orphans, and leave them running unmanaged", v1alpha1.StateRelease),
	)
	return cmd
}

// find includes ClusterBundles only with everywhere, or if one of them is among the references.
func (s *orphanScope) find(ctx context.Context, everywhere bool, references ...string) (hub client.Client, list orphans.List, err error) {
	if hub, err = s.env.hub(ctx); err != nil {
		return nil, list, err
	}
	if s.cluster != "" {
		if _, err := getCluster(ctx, hub, s.cluster); err != nil {
			return nil, list, err
		}
	}
	namespace, err := s.env.namespace()
	if err == nil {
		list, err = orphans.Find(ctx, hub, s.cluster)
	}
	list.Orphans = slices.DeleteFunc(list.Orphans, func(o orphans.Orphan) bool {
		named := o.Namespace == "" && slices.Contains(references, overview.Reference(o.ResourceID))
		return !everywhere && o.Namespace != namespace && !named
	})
	return hub, list, err
}

func (s *orphanScope) endCommand(verb, short string, state v1alpha1.AssignmentState) *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:     verb + " (KIND/NAME... | --all)",
		Short:   short,
		Example: fmt.Sprintf("  nave orphans %s app/shop -n web\n  nave orphans %[1]s --all -A --cluster eu-1", verb),
		Args: func(_ *cobra.Command, args []string) error {
			switch {
			case all == (len(args) > 0):
				return errors.New("name the orphans as `nave orphans` lists them, such as app/shop, or else give --all")
			case s.everywhere && !all:
				return errors.New("-A goes with --all; give a named orphan's namespace with -n")
			}
			return nil
		},
		ValidArgsFunction: live(s.env, s.candidates),
		RunE: func(cmd *cobra.Command, args []string) error {
			for i := range args {
				// An orphan may be of a kind that only a later version knows.
				args[i] = strings.ToLower(args[i])
				if id, err := parseReference(args[i], allKinds()); err == nil {
					args[i] = overview.Reference(id)
				}
			}
			hub, list, err := s.find(cmd.Context(), s.everywhere, args...)
			if err != nil {
				return err
			}
			chosen, err := s.choose(list, args)
			if err != nil {
				return err
			}
			return s.end(cmd.Context(), hub, chosen, state, verb)
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "every orphan whose resource is not on the hub")
	return cmd
}

// candidates finds the orphans that a command line can name, and has not yet.
func (s *orphanScope) candidates(ctx context.Context, q question) (all []string) {
	list, _ := orphans.Find(ctx, q.hub, s.cluster)
	for _, orphan := range list.Orphans {
		reference := overview.Reference(orphan.ResourceID)
		if (orphan.Namespace == "" || orphan.Namespace == q.namespace) && !slices.Contains(q.args, reference) {
			all = append(all, reference)
		}
	}
	return all
}

// choose takes an orphan whose resource is on the hub only by name, since that may still be on its way to the cluster.
func (s *orphanScope) choose(list orphans.List, references []string) (chosen []orphans.Orphan, err error) {
	for _, reference := range references {
		if !slices.ContainsFunc(list.Orphans, func(o orphans.Orphan) bool { return overview.Reference(o.ResourceID) == reference }) {
			return nil, fmt.Errorf("%s is no orphan of this namespace, so nothing was changed; `nave orphans -A` lists them", reference)
		}
	}
	for _, orphan := range list.Orphans {
		switch {
		case slices.Contains(references, overview.Reference(orphan.ResourceID)), len(references) == 0 && !orphan.OnHub:
			chosen = append(chosen, orphan)
		case len(references) == 0:
			s.env.notef("%s stays on %s: the hub has that resource, so it goes only by name.", overview.FullName(orphan.ResourceID), orphan.Cluster)
		}
	}
	return chosen, nil
}

func (s *orphanScope) end(ctx context.Context, hub client.Client, chosen []orphans.Orphan, state v1alpha1.AssignmentState, verb string) error {
	if len(chosen) == 0 {
		s.env.sayf("There is no orphan to %s here.", verb)
	}
	var failures *multierror.Error
	for _, orphan := range chosen {
		if err := orphan.End(ctx, hub, state); err != nil {
			failures = multierror.Append(failures, fmt.Errorf("%s %s on %s: %w", verb, overview.FullName(orphan.ResourceID), orphan.Cluster, err))
		} else if orphan.Stale {
			s.env.sayf("%s will %s %s when it returns.", orphan.Cluster, verb, overview.FullName(orphan.ResourceID))
		} else {
			s.env.sayf("%s is told to %s %s.", orphan.Cluster, verb, overview.FullName(orphan.ResourceID))
		}
	}
	return failures.ErrorOrNil()
}
