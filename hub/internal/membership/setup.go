// Package membership keeps each SpokeCluster's mailbox, judges from heartbeats whether it is Ready, and sees it out.
// Judging and keeping are two controllers, so that a mailbox that cannot be repaired never delays a verdict.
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
	j := &judge{clusters: mgr.GetCache(), live: live, liveness: liveness}
	if err := j.watch(ctx, mgr, mailboxes); err != nil {
		return nil, fmt.Errorf("watch heartbeats: %w", err)
	}
	k := &keeper{clusters: mgr.GetCache(), mailboxes: mailboxes, live: live, clock: now, termStart: now.Now()}
	if err := k.watch(mgr); err != nil {
		return nil, fmt.Errorf("watch mailboxes: %w", err)
	}
	return liveness, mgr.Add(manager.RunnableFunc(func(ctx context.Context) error { return liveness.run(ctx, j.members) }))
}

// newMailboxCache holds the mailboxes' own objects, and leaves the manager's cache of those kinds to others.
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
