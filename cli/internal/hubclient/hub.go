// Package hubclient reads and watches nave's objects on the hub, with the user's credentials. The commands, the
// dashboard and the operations that they share all reach the hub through it.
package hubclient

import (
	"context"
	"errors"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/cli/internal/overview"
	"nave.dev/nave/pkg/kube"
)

// Hub is the user's connection to the hub.
type Hub struct {
	client.WithWatch
	Config *rest.Config
	// Namespace is the value of -n, or else the namespace of the kubeconfig's context.
	Namespace string
	// Notef tells the user of something that is not part of a result, such as a wait or a lost connection.
	Notef func(format string, args ...any)
}

// Scope returns the namespace to list, or "" for all namespaces.
func (h *Hub) Scope(allNamespaces bool) string {
	if allNamespaces {
		return ""
	}
	return h.Namespace
}

// Read gets a resource into an object of its kind, and words the failure for the user.
func (h *Hub) Read(ctx context.Context, id v1alpha1.ResourceID, object client.Object) error {
	switch err := h.Get(ctx, client.ObjectKey{Namespace: id.Namespace, Name: id.Name}, object); {
	case apierrors.IsNotFound(err):
		return NoSuchResource(id)
	case err != nil:
		return fmt.Errorf("read %s: %w", overview.Reference(id), err)
	}
	return nil
}

// CheckCluster fails only if the hub says that there is no such cluster, since a tenant may have no right to read
// SpokeClusters. An empty name passes.
func (h *Hub) CheckCluster(ctx context.Context, name string) error {
	if name != "" && apierrors.IsNotFound(h.Get(ctx, client.ObjectKey{Name: name}, &v1alpha1.SpokeCluster{})) {
		return NoSuchCluster(name)
	}
	return nil
}

// IDs identifies a kind's objects in a namespace, or in all namespaces for "". It reads only their metadata.
func (h *Hub) IDs(ctx context.Context, kind schema.GroupVersionKind, namespace string) (all []v1alpha1.ResourceID, err error) {
	list := kube.MetadataList(kind)
	if err := h.List(ctx, list, client.InNamespace(namespace)); err != nil {
		return nil, fmt.Errorf("list %ss: %w", kind.Kind, err)
	}
	for _, item := range list.Items {
		all = append(all, ID(kind.Kind, item.Namespace, item.Name))
	}
	return all, nil
}

// Names lists the names of a kind's objects in the user's namespace, or of all if the kind is cluster-scoped.
func (h *Hub) Names(ctx context.Context, kind schema.GroupVersionKind) (all []string, err error) {
	ids, err := h.IDs(ctx, kind, h.Namespace)
	for _, id := range ids {
		all = append(all, id.Name)
	}
	return all, err
}

// NoSuchCluster returns the error for a name that no SpokeCluster has.
func NoSuchCluster(name string) error {
	return fmt.Errorf("the fleet has no cluster named %s; `kubectl get spokes` lists the clusters", name)
}

// ErrNoSuchResource begins each error of NoSuchResource.
var ErrNoSuchResource = errors.New("there is no")

// NoSuchResource returns the error for a resource that is not on the hub.
func NoSuchResource(id v1alpha1.ResourceID) error {
	if id.Namespace == "" {
		return fmt.Errorf("%w %s; `kubectl get %ss` lists the others", ErrNoSuchResource, overview.Reference(id), strings.ToLower(id.Kind))
	}
	return fmt.Errorf("%w %s in the namespace %s; `kubectl get %ss -n %[3]s` lists the others",
		ErrNoSuchResource, overview.Reference(id), id.Namespace, strings.ToLower(id.Kind))
}
