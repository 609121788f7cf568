package pace

import (
	"context"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"
)

// Queue is a controller's work queue.
type Queue[T comparable] = workqueue.TypedRateLimitingInterface[T]

// AddController adds a controller with a FairQueue. Its workers start once watch, which feeds the queue, has returned.
func AddController[T comparable](mgr manager.Manager, name string, workers int, tenantOf func(T) string, r reconcile.TypedReconciler[T], watch func(Queue[T]) error) error {
	added, err := controller.NewTyped(name, mgr, controller.TypedOptions[T]{
		Reconciler:              r,
		MaxConcurrentReconciles: workers,
		NewQueue:                func(name string, _ workqueue.TypedRateLimiter[T]) Queue[T] { return FairQueue(name, tenantOf) },
	})
	if err != nil {
		return err
	}
	return added.Watch(source.TypedFunc[T](func(_ context.Context, queue Queue[T]) error { return watch(queue) }))
}
