package enrol

import (
	"context"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
)

// CheckName fails if a SpokeCluster's name is bound to a cluster with another ID.
func CheckName(cluster *v1alpha1.SpokeCluster, clusterID string) error {
	if bound := cluster.Status.ClusterID; bound != "" && bound != clusterID {
		return fmt.Errorf("another cluster has joined as %s; choose another name, or run `nave leave %[1]s` first", cluster.Name)
	}
	return nil
}

// BindName binds a SpokeCluster's name to the cluster with this ID. The CRD lets the ID be set only once, which settles a
// race.
func BindName(ctx context.Context, hub client.Client, cluster *v1alpha1.SpokeCluster, clusterID string) error {
	if cluster.Status.ClusterID != "" {
		return CheckName(cluster, clusterID)
	}
	patch := client.MergeFrom(cluster.DeepCopy())
	cluster.Status.ClusterID = clusterID
	if err := hub.Status().Patch(ctx, cluster, patch); err != nil {
		return fmt.Errorf("bind the name %s: %w", cluster.Name, err)
	}
	return nil
}
