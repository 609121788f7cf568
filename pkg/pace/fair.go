// Package pace decides whose turn it is, and how long a write may wait, when there is more to do than can be done at once.
package pace

import (
	"k8s.io/client-go/util/workqueue"
)

// FairQueue returns a work queue in which tenants take turns. So a burst of changes from one tenant delays another tenant's change
// by one item, not by the whole burst. A queue with a name has metrics.
func FairQueue[T comparable](name string, tenantOf func(T) string) Queue[T] {
	queue := workqueue.NewTypedWithConfig(workqueue.TypedQueueConfig[T]{Name: name, Queue: newRoundRobin(tenantOf)})
	return workqueue.NewTypedRateLimitingQueueWithConfig(RetryLimiter[T](), workqueue.TypedRateLimitingQueueConfig[T]{
		DelayingQueue: workqueue.NewTypedDelayingQueueWithConfig(workqueue.TypedDelayingQueueConfig[T]{Name: name, Queue: queue}),
	})
}

// roundRobin implements workqueue.Queue, whose caller holds a lock and pushes no item twice.
type roundRobin[T comparable] struct {
	tenantOf func(T) string
	waiting  map[string][]T
	// tenants has each tenant that has waiting items. The first is served next.
	tenants []string
	length  int
}

func newRoundRobin[T comparable](tenantOf func(T) string) *roundRobin[T] {
	return &roundRobin[T]{tenantOf: tenantOf, waiting: map[string][]T{}}
}

func (*roundRobin[T]) Touch(T) {}

func (t *roundRobin[T]) Len() int {
	return t.length
}

func (t *roundRobin[T]) Push(item T) {
	tenant := t.tenantOf(item)
	if len(t.waiting[tenant]) == 0 {
		t.tenants = append(t.tenants, tenant)
	}
	t.waiting[tenant] = append(t.waiting[tenant], item)
	t.length++
}

func (t *roundRobin[T]) Pop() T {
	tenant, items := t.tenants[0], t.waiting[t.tenants[0]]
	t.tenants, t.length = t.tenants[1:], t.length-1
	delete(t.waiting, tenant)
	if len(items) > 1 {
		t.waiting[tenant], t.tenants = items[1:], append(t.tenants, tenant)
	}
	return items[0]
}
