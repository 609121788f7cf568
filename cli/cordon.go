package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"nave.dev/nave/api/v1alpha1"
)

func cordonCommand(env *environment) *cobra.Command {
	return specCommand(env, "cordon", "Bar new replicas from a cluster; what runs there stays", "cordoned",
		func(spec *v1alpha1.SpokeClusterSpec) { spec.Unschedulable = true })
}

func uncordonCommand(env *environment) *cobra.Command {
	return specCommand(env, "uncordon", "Let a cordoned or drained cluster take new replicas again", "uncordoned",
		func(spec *v1alpha1.SpokeClusterSpec) {
			spec.Unschedulable = false
			spec.Taints = slices.DeleteFunc(spec.Taints, func(taint v1alpha1.Taint) bool { return taint.Key == v1alpha1.TaintDrain })
		})
}

func specCommand(env *environment, verb, short, done string, edit func(*v1alpha1.SpokeClusterSpec)) *cobra.Command {
	return &cobra.Command{
		Use:               verb + " NAME",
		Short:             short,
		Example:           "  nave " + verb + " eu-1",
		Args:              oneName,
		ValidArgsFunction: firstArgument(live(env, clusterNames)),
		RunE: func(cmd *cobra.Command, args []string) error {
			hub, err := env.hub(cmd.Context())
			if err != nil {
				return err
			}
			changed, err := editCluster(cmd.Context(), hub, args[0], edit)
			if err != nil {
				return err
			}
			if changed {
				env.sayf("%s is %s.", args[0], done)
			} else {
				env.sayf("%s is already %s.", args[0], done)
			}
			return nil
		},
	}
}
