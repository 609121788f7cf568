package pace

import (
	"errors"
	"slices"
	"sync"

	"k8s.io/client-go/util/workqueue"
)

// ErrNotItsTurn ends a pass that has to wait. The item gets another when its turn has come.
var ErrNotItsTurn = errors.New("it waits for its turn")

// Turns is a semaphore, for each key, for the items of a work queue. An item that has to wait blocks no goroutine: its pass ends,
// and it is woken when a place has been reserved for it. Tenants get the freed places in turn.
type Turns[K, T comparable] struct {
	places   int
	tenantOf func(T) string
	wake     func(T)

	mu    sync.Mutex
	lines map[K]*line[T]
	held  map[T][]K
}

// line counts the places that are taken for one key, and queues the items that wait for one.
type line[T comparable] struct {
	taken   int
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
		t.lines[key] = &line[T]{waiting: newRoundRobin(t.tenantOf), waits: map[T]bool{}}
	}
	switch l := t.lines[key]; {
	case slices.Contains(t.held[item], key):
		return true
	case l.taken < t.places:
		l.taken++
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

// End frees all the places that the item has, also those that were reserved for it and that it did not need.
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
		l.taken--
		if l.taken == 0 {
			delete(t.lines, key)
		}
	}
}
