package pace

import (
	"slices"
	"sync"

	"k8s.io/client-go/util/workqueue"
)

// Turns lets a limited number of a work queue's items have something at once. An item that has to wait holds no worker: its
// pass ends, and it is woken when a place has been kept for it. Tenants get those places in turn.
type Turns[K, T comparable] struct {
	places   int
	tenantOf func(T) string
	wake     func(T)

	mu    sync.Mutex
	lines map[K]*line[T]
	held  map[T][]K
}

// line is those that have a place for one key, and those that wait for one.
type line[T comparable] struct {
	holders int
	waiting workqueue.Queue[T]
	waits   map[T]bool
}

// NewTurns returns turns with so many places for each key. wake must not block, and must bring a pass that calls End.
func NewTurns[K, T comparable](places int, tenantOf func(T) string, wake func(T)) *Turns[K, T] {
	return &Turns[K, T]{places: places, tenantOf: tenantOf, wake: wake, lines: map[K]*line[T]{}, held: map[T][]K{}}
}

// Take reports whether the item has a place for a key. If not, the item is put in line.
func (t *Turns[K, T]) Take(key K, item T) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.lines[key] == nil {
		t.lines[key] = &line[T]{waiting: newFairOrder(t.tenantOf), waits: map[T]bool{}}
	}
	switch l := t.lines[key]; {
	case slices.Contains(t.held[item], key):
		return true
	case l.holders < t.places:
		l.holders++
		t.held[item] = append(t.held[item], key)
		return true
	case !l.waits[item]:
		l.waits[item] = true
		l.waiting.Push(item)
	}
	return false
}

// Waits reports whether the item is in line for a key.
func (t *Turns[K, T]) Waits(key K, item T) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.lines[key] != nil && t.lines[key].waits[item]
}

// End gives up all the places that the item has, also those that were kept for it and that it did not need.
func (t *Turns[K, T]) End(item T) {
	t.mu.Lock()
	defer t.mu.Unlock()
	keys := t.held[item]
	delete(t.held, item)
	for _, key := range keys {
		l := t.lines[key]
		if l.waiting.Len() > 0 {
			next := l.waiting.Pop()
			delete(l.waits, next)
			t.held[next] = append(t.held[next], key)
			t.wake(next)
			continue
		}
		l.holders--
		if l.holders == 0 {
			delete(t.lines, key)
		}
	}
}
