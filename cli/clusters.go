package cli

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/kube"
)

// findCluster returns nil if the hub has no such SpokeCluster.
func findCluster(ctx context.Context, hub client.Reader, name string) (*v1alpha1.SpokeCluster, error) {
	cluster := &v1alpha1.SpokeCluster{}
	switch err := hub.Get(ctx, client.ObjectKey{Name: name}, cluster); {
	case apierrors.IsNotFound(err):
		return nil, nil
	case err != nil:
		return nil, err
	}
	return cluster, nil
}

// getCluster fails if the hub has no such SpokeCluster.
func getCluster(ctx context.Context, hub client.Reader, name string) (*v1alpha1.SpokeCluster, error) {
	cluster, err := findCluster(ctx, hub, name)
	if err == nil && cluster == nil {
		err = noSuchCluster(name)
	}
	return cluster, err
}

// checkClusterFlag refuses a --cluster that the fleet is known to lack. A tenant need not be able to read clusters.
func checkClusterFlag(ctx context.Context, hub client.Reader, name string) error {
	if name != "" && apierrors.IsNotFound(hub.Get(ctx, client.ObjectKey{Name: name}, &v1alpha1.SpokeCluster{})) {
		return noSuchCluster(name)
	}
	return nil
}

func noSuchCluster(name string) error {
	return fmt.Errorf("the fleet has no cluster named %s; `kubectl get spokes` lists its members", name)
}

// editCluster changes a SpokeCluster's spec, and reports whether there was anything to change. The write is
// conditional, because a merge patch replaces the whole list of taints.
func editCluster(ctx context.Context, hub client.Client, name string, edit func(*v1alpha1.SpokeClusterSpec)) (changed bool, err error) {
	err = kube.RetryOnConflict(retry.DefaultBackoff, func() error {
		cluster, err := getCluster(ctx, hub, name)
		if err != nil {
			return err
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
