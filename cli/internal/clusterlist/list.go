// Package clusterlist finds the clusters that a user may know of: the whole fleet, or those that admit one namespace.
package clusterlist

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/cli/internal/hubclient"
	"nave.dev/nave/cli/internal/remote"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/tenantview"
	"nave.dev/nave/pkg/tunnel"
)

// Query says which clusters to list.
type Query struct {
	// Admitting keeps the clusters that admit the hub's Namespace. A user who may not list the fleet gets no others anyway.
	Admitting bool
	Selector  labels.Selector
}

// Find lists the clusters, sorted by name.
func (q Query) Find(ctx context.Context, hub *hubclient.Hub) (List, error) {
	spokes, err := q.fromHub(ctx, hub)
	if apierrors.IsForbidden(err) {
		q.Admitting = true
		spokes, err = fromGateway(ctx, hub)
	}
	if err != nil {
		return List{}, err
	}
	list := List{Clusters: []Cluster{}, selector: q.Selector.String()}
	if q.Admitting {
		list.Namespace = hub.Namespace
	}
	for i := range spokes {
		if q.Selector.Matches(labels.Set(spokes[i].Labels)) {
			list.Clusters = append(list.Clusters, clusterOf(&spokes[i]))
		}
	}
	return list, nil
}

func (q Query) fromHub(ctx context.Context, hub *hubclient.Hub) ([]v1alpha1.SpokeCluster, error) {
	var spokes v1alpha1.SpokeClusterList
	if err := hub.List(ctx, &spokes); err != nil {
		return nil, fmt.Errorf("list the clusters: %w", err)
	}
	if !q.Admitting {
		return spokes.Items, nil
	}
	namespace := kube.Metadata(corev1.SchemeGroupVersion.WithKind("Namespace"))
	if err := hub.Get(ctx, client.ObjectKey{Name: hub.Namespace}, namespace); err != nil {
		return nil, fmt.Errorf("read the namespace %s: %w", hub.Namespace, err)
	}
	return slices.DeleteFunc(spokes.Items, func(spoke v1alpha1.SpokeCluster) bool {
		return tenantview.AdmissionOf(&spoke, namespace.Labels) != tenantview.Admitted
	}), nil
}

func fromGateway(ctx context.Context, hub *hubclient.Hub) (spokes []v1alpha1.SpokeCluster, _ error) {
	var view tenantview.View
	gateway, err := remote.ConnectAsTenant(ctx, hub, hub.Namespace)
	if err == nil {
		view, err = gateway.View(ctx, tunnel.Clusters)
	}
	if apierrors.IsForbidden(err) {
		return nil, fmt.Errorf("if %s is not your namespace, pass yours with -n: %w", hub.Namespace, err)
	} else if err != nil {
		return nil, fmt.Errorf("ask the hub's gateway which clusters admit the namespace %s: %w", hub.Namespace, err)
	}
	for _, cluster := range view.Clusters {
		if cluster.Admission == tenantview.Admitted {
			spokes = append(spokes, cluster.Spoke)
		}
	}
	return spokes, nil
}
