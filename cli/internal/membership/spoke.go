package membership

import (
	"context"
	"fmt"

	authorizationv1 "k8s.io/api/authorization/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/install"
	"nave.dev/nave/pkg/kube"
)

// Spoke is a connection to a cluster on which the user is cluster-admin.
type Spoke struct {
	client.Client

	id string
}

// OpenSpoke checks the user's rights on a spoke, so that an operation fails before it has changed the hub.
func OpenSpoke(ctx context.Context, spoke client.Client, host string) (*Spoke, error) {
	review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{
		ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: "*", Group: "*", Resource: "*"},
	}}
	if err := spoke.Create(ctx, review); err != nil {
		return nil, fmt.Errorf("check your rights on the spoke: %w", err)
	}
	if !review.Status.Allowed {
		return nil, fmt.Errorf("you need the rights of cluster-admin on the spoke at %s, because its agent gets them", host)
	}
	id, err := kube.ClusterID(ctx, spoke)
	return &Spoke{Client: spoke, id: id}, err
}

// checkIs fails unless the spoke is the named member, so that a wrong kubeconfig does not remove another member's agent.
func (s *Spoke) checkIs(ctx context.Context, name string, cluster *v1alpha1.SpokeCluster) error {
	enrolled, err := install.EnrolledAs(ctx, s)
	knownID := cluster != nil && cluster.Status.ClusterID != ""
	switch {
	case err != nil:
		return err
	case enrolled != "" && enrolled != name:
		return fmt.Errorf("the spoke's kubeconfig leads to %s, not to %s; nothing was changed", enrolled, name)
	case knownID && cluster.Status.ClusterID != s.id:
		return fmt.Errorf("the spoke's kubeconfig leads to another cluster than %s; nothing was changed", name)
	case !knownID && enrolled == "":
		return fmt.Errorf("the spoke's kubeconfig leads to a cluster that is not enrolled as %s; nothing was changed", name)
	}
	return nil
}
