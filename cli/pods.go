package cli

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"

	"nave.dev/nave/cli/internal/overview"
	"nave.dev/nave/pkg/tunnel"
)

func podsCommand(env *environment) *cobra.Command {
	cmd := &cobra.Command{
		Use:               "pods [KIND/NAME]",
		Short:             "List the pods of a resource, or of the namespace, on every cluster",
		Example:           "  nave pods\n  nave pods app/shop --component web -o wide\n  nave pods -A --image nginx:1.27",
		ValidArgsFunction: completeResource(env, podKinds...),
	}
	selected, allNamespaces, output := addTargetFlags(cmd, ""), addAllNamespaces(cmd.Flags()), addOutput(cmd, "", wide)
	selector := cmd.Flags().StringP("selector", "l", "", "only pods whose labels match this selector, such as tier=web")
	image := cmd.Flags().String("image", "", "only pods with a container whose image contains this text")
	cmd.Args = resourceOrAll(allNamespaces)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		labelled, err := labels.Parse(*selector)
		if err != nil {
			return fmt.Errorf("--selector: %w", err)
		}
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
		if *selector+*image != "" || output.format == wide {
			pods = target.Narrow(pods, labelled, *image)
		}
		clusters, incomplete := selected.incomplete()
		found := overview.Pods{
			Pods: append([]tunnel.Pod{}, pods...), Incomplete: clusters, Namespaces: *allNamespaces || target.Request.Resource.Namespace == "",
			Wide: output.format == wide,
		}
		return cmp.Or(output.print(env, found), incomplete)
	}
	return cmd
}
