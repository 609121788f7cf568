package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/internal/kube"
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
		Use:   verb + " NAME",
		Short: short,
		Args:  oneName,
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

// editCluster changes a SpokeCluster's spec, and reports whether there was anything to change. The write is
// conditional, because a merge patch replaces the whole list of taints.
func editCluster(ctx context.Context, hub client.Client, name string, edit func(*v1alpha1.SpokeClusterSpec)) (changed bool, err error) {
	err = kube.RetryOnConflict(retry.DefaultBackoff, func() error {
		cluster, err := findCluster(ctx, hub, name)
		if err != nil {
			return err
		}
		if cluster == nil {
			return noSuchCluster(name)
		}
		before := cluster.DeepCopy()
		edit(&cluster.Spec)
		if changed = !equality.Semantic.DeepEqual(before.Spec, cluster.Spec); !changed {
			return nil
		}
		return hub.Patch(ctx, cluster, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
	})
	return changed, err
}
