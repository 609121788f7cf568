// Package membership keeps each SpokeCluster's mailbox, judges from heartbeats whether it is Ready, and sees it out.
package membership

import (
	"context"
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/internal/mailbox"
	"nave.dev/nave/internal/retry"
)

const (
	workers          = 8
	reconcileTimeout = time.Minute
	byClusterID      = "status.clusterID"
)

// Setup adds membership to the manager of one term. A cluster is Unknown after unknownAfter of silence.
func Setup(ctx context.Context, mgr manager.Manager, unknownAfter time.Duration) (*Liveness, error) {
	mailboxes, err := newMailboxCache(mgr)
	if err != nil {
		return nil, fmt.Errorf("watch mailboxes: %w", err)
	}
	live, err := client.New(mgr.GetConfig(), client.Options{Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper(), HTTPClient: mgr.GetHTTPClient()})
	if err != nil {
		return nil, err
	}
	if err := mgr.GetFieldIndexer().IndexField(ctx, &v1alpha1.SpokeCluster{}, byClusterID, clusterIDOf); err != nil {
		return nil, fmt.Errorf("watch SpokeClusters: %w", err)
	}
	r := &reconciler{
		clusters:  mgr.GetCache(),
		mailboxes: mailboxes,
		live:      live,
		liveness:  newLiveness(clock.RealClock{}, unknownAfter),
	}
	if err := r.watch(mgr, mailboxes); err != nil {
		return nil, err
	}
	return r.liveness, mgr.Add(manager.RunnableFunc(func(ctx context.Context) error { return r.liveness.run(ctx, r.members) }))
}

// newMailboxCache holds the mailboxes' own objects, and leaves the manager's cache of those kinds to others.
func newMailboxCache(mgr manager.Manager) (cache.Cache, error) {
	labelled, err := labels.Parse(mailbox.Label)
	if err != nil {
		return nil, err
	}
	mailboxes, err := cache.New(mgr.GetConfig(), cache.Options{
		Scheme:               mgr.GetScheme(),
		Mapper:               mgr.GetRESTMapper(),
		HTTPClient:           mgr.GetHTTPClient(),
		DefaultLabelSelector: labelled,
		DefaultTransform:     cache.TransformStripManagedFields(),
	})
	if err != nil {
		return nil, err
	}
	return mailboxes, mgr.Add(manager.RunnableFunc(mailboxes.Start))
}

func (r *reconciler) watch(mgr manager.Manager, mailboxes cache.Cache) error {
	b := builder.ControllerManagedBy(mgr).Named("membership").
		WithOptions(controller.Options{
			MaxConcurrentReconciles: workers,
			RateLimiter:             retry.Limiter[reconcile.Request](),
			ReconciliationTimeout:   reconcileTimeout,
		}).
		Watches(&v1alpha1.SpokeCluster{}, r.clusterEvents())
	for _, kind := range append(mailbox.Objects(""), &corev1.Secret{}) {
		events := handler.EnqueueRequestsFromMapFunc(ownerOf)
		if _, isLease := kind.(*coordinationv1.Lease); isLease {
			events = r.leaseEvents()
		}
		b = b.WatchesRawSource(source.Kind(mailboxes, kind, events))
	}
	return b.Complete(r)
}
