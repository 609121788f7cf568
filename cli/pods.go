package cli

import (
	"cmp"

	"github.com/spf13/cobra"

	"nave.dev/nave/cli/internal/overview"
	"nave.dev/nave/pkg/tunnel"
)

func podsCommand(env *environment) *cobra.Command {
	cmd := &cobra.Command{
		Use:               "pods [KIND/NAME]",
		Short:             "List the pods of a resource, or of the namespace, on every cluster",
		Example:           "  nave pods\n  nave pods app/shop --component web",
		ValidArgsFunction: completeResource(env, podKinds...),
	}
	selected, allNamespaces, output := addTargetFlags(cmd, ""), addAllNamespaces(cmd.Flags()), addOutput(cmd, "")
	cmd.Args = resourceOrAll(allNamespaces)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		target, err := selected.open(cmd.Context(), env, append(args, "")[0])
		if err != nil {
			return err
		}
		list := target.Pods
		if *allNamespaces {
			list = target.PodsEverywhere
		}
		pods, err := list(cmd.Context())
		if err != nil {
			return err
		}
		clusters, incomplete := selected.incomplete()
		found := overview.Pods{
			Pods: append([]tunnel.Pod{}, pods...), Incomplete: clusters, Namespaces: *allNamespaces || target.Request.Resource.Namespace == "",
		}
		return cmp.Or(output.print(env, found), incomplete)
	}
	return cmd
}
