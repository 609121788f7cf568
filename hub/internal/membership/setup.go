// Package membership has two controllers for SpokeClusters. One judges from heartbeats whether a cluster is Ready. The other
// keeps the cluster's mailbox in repair, and closes it when the cluster leaves. They are separate so that a mailbox that
// cannot be repaired never delays the Ready condition.
//
// A term is the time for which one process is the hub's leader. What it knows of heartbeats is in memory, and ends with the
// term.
package membership

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"nave.dev/nave/pkg/enrol"
	"nave.dev/nave/pkg/pace"
)

const (
	workers          = 8
	reconcileTimeout = time.Minute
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
	now := clock.RealClock{}
	liveness := newLiveness(now, unknownAfter)
	r := &readinessReconciler{clusters: mgr.GetCache(), live: live, liveness: liveness}
	if err := r.watch(ctx, mgr, mailboxes); err != nil {
		return nil, fmt.Errorf("watch heartbeats: %w", err)
	}
	m := &mailboxReconciler{clusters: mgr.GetCache(), mailboxes: mailboxes, live: live, clock: now, termStart: now.Now()}
	if err := m.watch(mgr); err != nil {
		return nil, fmt.Errorf("watch mailboxes: %w", err)
	}
	return liveness, mgr.Add(manager.RunnableFunc(func(ctx context.Context) error { return liveness.run(ctx, r.members) }))
}

// newMailboxCache returns a cache of only the objects that make up mailboxes. The manager's cache has other selectors.
func newMailboxCache(mgr manager.Manager) (cache.Cache, error) {
	labelled, err := labels.Parse(enrol.LabelMailbox)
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

func newController(mgr manager.Manager, name string) *builder.Builder {
	return builder.ControllerManagedBy(mgr).Named(name).WithOptions(controller.Options{
		MaxConcurrentReconciles: workers,
		RateLimiter:             pace.RetryLimiter[reconcile.Request](),
		ReconciliationTimeout:   reconcileTimeout,
	})
}

func requestFor(cluster string) reconcile.Request {
	return reconcile.Request{NamespacedName: client.ObjectKey{Name: cluster}}
}
