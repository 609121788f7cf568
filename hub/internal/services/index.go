package services

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/pace"
)

// indexer gives each mailbox its ServiceIndex once any cluster is exposed. Until then, exports cost a fleet nothing.
type indexer struct {
	hub client.Client
}

// addIndexer has one key for the whole fleet, since a change to one cluster may concern all.
func addIndexer(mgr manager.Manager, hub client.Client) error {
	fleet := handler.EnqueueRequestsFromMapFunc(func(context.Context, client.Object) []reconcile.Request { return []reconcile.Request{{}} })
	edits := builder.WithPredicates(predicate.GenerationChangedPredicate{})
	return builder.ControllerManagedBy(mgr).Named("service-index").
		WithOptions(controller.Options{RateLimiter: pace.RetryLimiter[reconcile.Request]()}).
		Watches(&v1alpha1.SpokeCluster{}, fleet, edits).
		Watches(&v1alpha1.ServiceIndex{}, fleet, edits).
		Complete(indexer{hub})
}

func (x indexer) Reconcile(ctx context.Context, _ reconcile.Request) (_ reconcile.Result, failures error) {
	var fleet v1alpha1.SpokeClusterList
	if err := x.hub.List(ctx, &fleet, client.UnsafeDisableDeepCopy); err != nil {
		return reconcile.Result{}, err
	}
	needed := slices.ContainsFunc(fleet.Items, func(cluster v1alpha1.SpokeCluster) bool { return cluster.Spec.Network != nil })
	for i := range fleet.Items {
		if err := x.ensure(ctx, &fleet.Items[i], needed); err != nil {
			failures = errors.Join(failures, fmt.Errorf("write the ServiceIndex of %s: %w", fleet.Items[i].Name, err))
		}
	}
	return reconcile.Result{}, failures
}

// ensure fails for a new cluster whose mailbox is not there yet, and is then tried again.
func (x indexer) ensure(ctx context.Context, cluster *v1alpha1.SpokeCluster, needed bool) error {
	wanted := &v1alpha1.ServiceIndex{
		ObjectMeta: metav1.ObjectMeta{Namespace: names.Mailbox(cluster.Name), Name: names.ServiceIndex},
		Spec:       v1alpha1.ServiceIndexSpec{Exposed: cluster.Spec.Network != nil},
	}
	var stored v1alpha1.ServiceIndex
	switch err := x.hub.Get(ctx, client.ObjectKeyFromObject(wanted), &stored, client.UnsafeDisableDeepCopy); {
	case cluster.DeletionTimestamp != nil:
		return nil
	case apierrors.IsNotFound(err) && needed:
		return client.IgnoreAlreadyExists(x.hub.Create(ctx, wanted))
	case err != nil || stored.Spec == wanted.Spec:
		return client.IgnoreNotFound(err)
	}
	return x.hub.Patch(ctx, wanted, kube.JSONPatch(kube.Set("/spec", wanted.Spec)))
}
