package install

import (
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/pkg/names"
)

// Deployed describes the Deployment of one of nave's processes. It is zero where there is none.
type Deployed struct {
	Image  string
	ByHelm bool
}

// DefaultImage is the image of this build.
func DefaultImage() string {
	return "nave:" + names.Version
}

// FindHub looks for the hub's Deployment.
func FindHub(ctx context.Context, hub client.Reader) (Deployed, error) {
	return find(ctx, hub, "nave-hub")
}

// FindAgent looks for an agent's Deployment.
func FindAgent(ctx context.Context, spoke client.Reader) (Deployed, error) {
	return find(ctx, spoke, "nave-spoke")
}

func find(ctx context.Context, cluster client.Reader, name string) (Deployed, error) {
	var deployment appsv1.Deployment
	err := cluster.Get(ctx, client.ObjectKey{Namespace: names.SystemNamespace, Name: name}, &deployment)
	if client.IgnoreNotFound(err) != nil {
		return Deployed{}, fmt.Errorf("read the Deployment %s: %w", name, err)
	}
	found := Deployed{ByHelm: deployment.Labels["app.kubernetes.io/managed-by"] == "Helm"}
	for _, container := range deployment.Spec.Template.Spec.Containers {
		if container.Name == "nave" {
			found.Image = container.Image
		}
	}
	return found, nil
}
