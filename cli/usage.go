package cli

import (
	"context"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/cli/internal/accounts"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/usage"
)

// grouping is the value of --by.
type grouping struct{ usage.Grouping }

func (g *grouping) String() string { return string(g.Grouping) }
func (g *grouping) Type() string   { return "group" }

func (g *grouping) Set(value string) (err error) {
	g.Grouping, err = usage.ParseGrouping(value)
	return err
}

func (g *grouping) choices() []string {
	return []string{string(usage.ByResource), string(usage.ByCluster), string(usage.ByNamespace), "label="}
}

func usageCommand(env *environment) *cobra.Command {
	var everywhere bool
	var output format
	by := grouping{usage.ByResource}
	cmd := &cobra.Command{
		Use:   "usage",
		Short: "Show what resources have reserved, with each pod, claim and Service counted once",
		Long: "Show what resources have reserved, with each pod, claim and Service counted once.\n" +
			"With --by label=KEY, the label is the resource's, else its namespace's, else the cluster's.",
		Example: "  nave usage\n" +
			"  nave usage -A --by label=team -o csv",
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			report, err := readUsage(cmd.Context(), env, everywhere, by.Grouping)
			if err != nil {
				return err
			}
			if output == formatCSV {
				return report.WriteCSV(env.Out)
			}
			return output.print(env.Out, report)
		},
	}
	addAllNamespaces(cmd.Flags(), &everywhere)
	cmd.Flags().Var(&by, "by", "one row for each resource, cluster, namespace or label=KEY")
	output.add(cmd.Flags(), formatCSV)
	return cmd
}

func readUsage(ctx context.Context, env *environment, everywhere bool, by usage.Grouping) (report accounts.Report, err error) {
	hub, err := env.hub(ctx)
	if err != nil {
		return report, err
	}
	namespace, err := env.scope(everywhere)
	if err != nil {
		return report, err
	}
	return usageIn(ctx, hub, namespace, by, func(gap string) { env.notef("warning: %s", gap) })
}

// usageIn counts one namespace, or all for none.
func usageIn(ctx context.Context, hub client.Reader, namespace string, by usage.Grouping, warn func(gap string)) (report accounts.Report, err error) {
	books := accounts.Books{Namespace: namespace}
	resources := []*collection{{kind: assignment.KindSession, namespace: books.Namespace}, {kind: assignment.KindWorkflowRun, namespace: books.Namespace}}
	for _, c := range resourceCollections(books.Namespace) {
		if c.namespace == books.Namespace {
			resources = append(resources, c)
		}
	}
	spokes, mailboxes := &collection{kind: kindSpokeCluster, optional: true}, &collection{kind: kindAssignment, optional: true}
	if err := loadAll(ctx, hub, append(resources, spokes, mailboxes)); err != nil {
		return report, err
	}
	for _, c := range resources {
		books.Resources = append(books.Resources, c.sorted()...)
	}
	books.Clusters, books.Assignments, books.Complete = spokes.sorted(), mailboxes.sorted(), !spokes.forbidden && !mailboxes.forbidden
	if _, isLabel := by.Label(); isLabel {
		if books.Namespaces, err = namespaceLabels(ctx, hub, books.Namespace); apierrors.IsForbidden(err) {
			warn("you may not read namespaces, so their labels are left out")
		} else if err != nil {
			return report, err
		}
	}
	return books.Report(by)
}

// namespaceLabels returns those of one namespace, or of all for none.
func namespaceLabels(ctx context.Context, hub client.Reader, only string) (labels map[string]map[string]string, err error) {
	var all corev1.NamespaceList
	if only == "" {
		err = hub.List(ctx, &all)
	} else {
		all.Items = []corev1.Namespace{{ObjectMeta: metav1.ObjectMeta{Name: only}}}
		err = client.IgnoreNotFound(hub.Get(ctx, client.ObjectKey{Name: only}, &all.Items[0]))
	}
	labels = map[string]map[string]string{}
	for _, namespace := range all.Items {
		labels[namespace.Name] = namespace.Labels
	}
	return labels, err
}
