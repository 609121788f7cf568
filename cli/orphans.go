package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/go-multierror"
	"github.com/spf13/cobra"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/cli/internal/hubclient"
	"nave.dev/nave/cli/internal/orphans"
	"nave.dev/nave/cli/internal/overview"
	"nave.dev/nave/pkg/decide/kinds"
)

// orphanFlags says which orphans a command is about.
type orphanFlags struct {
	env           *environment
	cluster       string
	allNamespaces *bool
}

func orphansCommand(env *environment) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "orphans",
		Short: "List the work that still runs on spokes although the hub no longer knows of it",
		Long: "List the work that still runs on spokes although the hub no longer knows of it, as after restoring the hub from a backup.\n" +
			"The list covers every namespace unless you pass -n. Nothing is changed.",
		Example: "  nave orphans\n  nave orphans -n web --cluster eu-1",
		Args:    knownSubcommand,
	}
	f, output := &orphanFlags{env: env, allNamespaces: addAllNamespaces(cmd.PersistentFlags())}, addOutput(cmd, "")
	cmd.PersistentFlags().StringVar(&f.cluster, "cluster", "", "only on this cluster")
	cmd.RunE = env.onHub(func(ctx context.Context, hub *hubclient.Hub, _ []string) error {
		list, err := orphans.Find(ctx, hub, f.cluster)
		if err != nil {
			return err
		}
		if !*f.allNamespaces && *env.flags.Namespace != "" {
			list.Orphans = slices.DeleteFunc(list.Orphans, func(o orphans.Orphan) bool { return o.Namespace != hub.Namespace })
		}
		return output.print(env, list)
	})
	cmd.AddCommand(
		f.endCommand("remove", "Delete orphans from their clusters, except for PersistentVolumeClaims, CRDs and namespaces", v1alpha1.StateRemove),
		f.endCommand("release", "Stop managing orphans, and leave them running", v1alpha1.StateRelease),
	)
	return cmd
}

func (f *orphanFlags) endCommand(verb, short string, state v1alpha1.AssignmentState) *cobra.Command {
	cmd := &cobra.Command{
		Use:               verb + " (KIND/NAME... | --all)",
		Short:             short,
		Example:           fmt.Sprintf("  nave orphans %s app/shop -n web\n  nave orphans %[1]s --all -A --cluster eu-1", verb),
		ValidArgsFunction: fromHub(f.env, f.candidates),
	}
	all := cmd.Flags().Bool("all", false, "every orphan whose resource is not on the hub")
	cmd.Args = func(_ *cobra.Command, args []string) error {
		switch {
		case *all == (len(args) > 0):
			return errors.New("name the orphans as `nave orphans` lists them, such as app/shop, or else give --all")
		case *f.allNamespaces && !*all:
			return errors.New("-A goes with --all; give a named orphan's namespace with -n")
		}
		return nil
	}
	cmd.RunE = f.env.onHub(func(ctx context.Context, hub *hubclient.Hub, args []string) error {
		chosen, err := f.choose(ctx, hub, args)
		if err != nil {
			return err
		}
		if len(chosen) == 0 {
			f.env.sayf("There is no orphan to %s here.", verb)
		}
		var failures *multierror.Error
		for _, orphan := range chosen {
			switch name, err := overview.FullName(orphan.ResourceID), orphan.End(ctx, hub, state); {
			case err != nil:
				failures = multierror.Append(failures, fmt.Errorf("%s %s on %s: %w", verb, name, orphan.Cluster, err))
			case orphan.Stale:
				f.env.sayf("%s will %s %s when it returns.", orphan.Cluster, verb, name)
			default:
				f.env.sayf("%s is told to %s %s.", orphan.Cluster, verb, name)
			}
		}
		return failures.ErrorOrNil()
	})
	return cmd
}

// candidates finds the orphans that can be named in the user's namespace, and that the command line does not name yet.
func (f *orphanFlags) candidates(ctx context.Context, q question) (all []string) {
	list, _ := orphans.Find(ctx, q.hub, f.cluster)
	for _, orphan := range list.Orphans {
		reference := overview.Reference(orphan.ResourceID)
		if (orphan.Namespace == "" || orphan.Namespace == q.hub.Namespace) && !slices.Contains(q.args, reference) {
			all = append(all, reference)
		}
	}
	return all
}

// choose returns the named orphans, or all for no names. "All" leaves out an orphan whose resource is on the hub,
// because the hub may be about to place that resource on the cluster.
func (f *orphanFlags) choose(ctx context.Context, hub *hubclient.Hub, references []string) (chosen []orphans.Orphan, err error) {
	list, err := orphans.Find(ctx, hub, f.cluster)
	if err != nil {
		return nil, err
	}
	for i, reference := range references {
		// An orphan may be of a kind that only a later version of nave knows.
		references[i] = strings.ToLower(reference)
		if id, err := parseReference(references[i], kinds.OfResources); err == nil {
			references[i] = overview.Reference(id)
		}
	}
	for _, orphan := range list.Orphans {
		named := slices.Contains(references, overview.Reference(orphan.ResourceID))
		inScope := *f.allNamespaces || orphan.Namespace == hub.Namespace || named && orphan.Namespace == ""
		switch {
		case inScope && (named || len(references) == 0 && !orphan.OnHub):
			chosen = append(chosen, orphan)
		case inScope && len(references) == 0:
			f.env.notef("%s stays on %s: the hub has that resource, so --all skips it and you have to name it.", overview.FullName(orphan.ResourceID), orphan.Cluster)
		}
	}
	for _, reference := range references {
		if !slices.ContainsFunc(chosen, func(o orphans.Orphan) bool { return overview.Reference(o.ResourceID) == reference }) {
			return nil, fmt.Errorf("%s is no orphan of this namespace, so nothing was changed; `nave orphans -A` lists them", reference)
		}
	}
	return chosen, nil
}
