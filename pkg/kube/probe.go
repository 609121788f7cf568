package kube

import (
	"context"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"

	"nave.dev/nave/api/v1alpha1"
)

const probePatience = 8 * time.Second

// Probe lists those of nave's resources, such as "assignments", that a server knows. It fails within seconds if the server cannot be used.
func Probe(ctx context.Context, config *rest.Config) (served []string, err error) {
	server, err := discovery.NewDiscoveryClientForConfig(WithPatience(config, probePatience))
	if err != nil {
		return nil, fmt.Errorf("the kubeconfig for %s is unusable: %w", config.Host, err)
	}
	var list metav1.APIResourceList
	err = server.RESTClient().Get().AbsPath("/apis", v1alpha1.GroupVersion.String()).MaxRetries(0).Do(ctx).Into(&list)
	switch {
	case apierrors.IsNotFound(err):
		return nil, nil
	case apierrors.IsUnauthorized(err):
		return nil, fmt.Errorf("%s does not accept your credentials; log in again", config.Host)
	case Unreachable(err):
		return nil, err
	case err != nil:
		return nil, fmt.Errorf("%s does not answer as a working Kubernetes API server: %w", config.Host, err)
	}
	for _, resource := range list.APIResources {
		served = append(served, resource.Name)
	}
	return served, nil
}

// RequireHub fails, within seconds, unless config leads to a cluster that `nave init` has prepared.
func RequireHub(ctx context.Context, config *rest.Config) error {
	served, err := Probe(ctx, config)
	if err == nil && !slices.Contains(served, "spokeclusters") {
		return fmt.Errorf("the cluster at %s is not a nave hub; choose the hub's context, or run `nave init`", config.Host)
	}
	return err
}

// RequireSpoke fails, within seconds, unless config leads to a cluster that `nave join` has prepared.
func RequireSpoke(ctx context.Context, config *rest.Config) error {
	served, err := Probe(ctx, config)
	if err == nil && !slices.Contains(served, "assignments") {
		return fmt.Errorf("the cluster at %s is not a nave spoke; choose the spoke's context, or run `nave join`", config.Host)
	}
	return err
}
