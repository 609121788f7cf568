// Package pace decides whose turn it is, and how long a write may wait, when there is more to do than can be done at once.
package pace

import (
	"k8s.io/client-go/util/workqueue"
)

// FairQueue returns a work queue in which tenants take turns, so that one's burst holds another's single change up by
// one item and not by all of them. A queue with a name has metrics.
func FairQueue[T comparable](name string, tenantOf func(T) string) workqueue.TypedRateLimitingInterface[T] {
	queue := workqueue.NewTypedWithConfig(workqueue.TypedQueueConfig[T]{Name: name, Queue: newFairOrder(tenantOf)})
	return workqueue.NewTypedRateLimitingQueueWithConfig(RetryLimiter[T](), workqueue.TypedRateLimitingQueueConfig[T]{
		DelayingQueue: workqueue.NewTypedDelayingQueueWithConfig(workqueue.TypedDelayingQueueConfig[T]{Name: name, Queue: queue}),
	})
}

// fairOrder implements workqueue.Queue, whose caller holds a lock and pushes no item twice.
type fairOrder[T comparable] struct {
	tenantOf func(T) string
	waiting  map[string][]T
	// order has each tenant with items that wait, the next first.
	order  []string
	length int
}

func newFairOrder[T comparable](tenantOf func(T) string) *fairOrder[T] {
	return &fairOrder[T]{tenantOf: tenantOf, waiting: map[string][]T{}}
}

func (*fairOrder[T]) Touch(T) {}

func (t *fairOrder[T]) Len() int {
	return t.length
}

func (t *fairOrder[T]) Push(item T) {
	tenant := t.tenantOf(item)
	if len(t.waiting[tenant]) == 0 {
		t.order = append(t.order, tenant)
	}
	t.waiting[tenant] = append(t.waiting[tenant], item)
	t.length++
}

func (t *fairOrder[T]) Pop() T {
	tenant, items := t.order[0], t.waiting[t.order[0]]
	t.order, t.length = t.order[1:], t.length-1
	if delete(t.waiting, tenant); len(items) > 1 {
		t.waiting[tenant], t.order = items[1:], append(t.order, tenant)
	}
	return items[0]
}
