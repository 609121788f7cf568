package enrol

import (
	"context"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
)

// CheckClaim fails if a SpokeCluster belongs to a cluster other than the one with this ID.
func CheckClaim(cluster *v1alpha1.SpokeCluster, clusterID string) error {
	if holder := cluster.Status.ClusterID; holder != "" && holder != clusterID {
		return fmt.Errorf("another cluster has joined as %s; choose another name, or run `nave leave %[1]s` first", cluster.Name)
	}
	return nil
}

// Claim ties a SpokeCluster to the cluster with this ID. The CRD lets the ID be set once, which settles a race.
func Claim(ctx context.Context, hub client.Client, cluster *v1alpha1.SpokeCluster, clusterID string) error {
	if cluster.Status.ClusterID != "" {
		return CheckClaim(cluster, clusterID)
	}
	patch := client.MergeFrom(cluster.DeepCopy())
	cluster.Status.ClusterID = clusterID
	if err := hub.Status().Patch(ctx, cluster, patch); err != nil {
		return fmt.Errorf("claim the name %s: %w", cluster.Name, err)
	}
	return nil
}
