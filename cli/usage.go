package cli

import (
	"context"

	"github.com/spf13/cobra"

	"nave.dev/nave/cli/internal/hubclient"
	"nave.dev/nave/cli/internal/usagereport"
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
	cmd := &cobra.Command{
		Use:   "usage",
		Short: "Show the CPU, memory, storage and load balancers that resources have reserved",
		Long: "Show what resources have reserved. Each pod, PersistentVolumeClaim and Service is counted once.\n" +
			"With --by label=KEY, the label is taken from the resource, or else from its namespace, or else from the cluster.",
		Example: "  nave usage\n  nave usage -A --by label=team -o csv",
		Args:    noArguments,
	}
	allNamespaces, output, by := addAllNamespaces(cmd.Flags()), addOutput(cmd, "", "csv"), grouping{usage.ByResource}
	cmd.Flags().Var(&by, "by", "one row for each resource, cluster, namespace or label=KEY")
	cmd.RunE = env.onHub(func(ctx context.Context, hub *hubclient.Hub, _ []string) error {
		report, err := usagereport.Read(ctx, hub, hub.Scope(*allNamespaces), by.Grouping)
		if err != nil {
			return err
		}
		if report.Warning != "" {
			env.notef("warning: %s", report.Warning)
		}
		if output.format == "csv" {
			return report.WriteCSV(env.Out)
		}
		return output.print(env, report)
	})
	return cmd
}
