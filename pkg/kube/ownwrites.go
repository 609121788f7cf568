package kube

import (
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/lru"
)

// rememberedDeletions has to outlast the time for which an event or a response can be on its way.
const rememberedDeletions = 4096

// Object is a pointer to something with an object's metadata. Nil stands for no object.
type Object interface {
	comparable
	metav1.Object
}

// OwnWrites lets a process read its own writes while its cache is behind. Call Put with the answer to each write, Drop
// after each deletion, and Doubt after a write that failed. Then use it in one of two ways:
//
//   - Pass what the cache has through Get, List or Read. They forget a write once the cache has caught up with it, so
//     only one goroutine at a time may read a key.
//   - If you index objects yourself, call Put and Drop for the watch's events too, and index what Put accepts.
//
// The zero value is ready, and it is safe for concurrent use. Objects are shared, not copied.
//
// client-go's MutationCache forgets a write after a fixed time, and controller-runtime's read-your-writes client makes
// a read wait for the cache. Neither allows for a write that failed and was carried out all the same.
type OwnWrites[K comparable, T Object] struct {
	mu     sync.Mutex
	latest map[K]T
	// deleted holds the last resource version of each deleted object, by UID.
	deleted *lru.Cache
	doubts  map[K]bool
}

func (w *OwnWrites[K, T]) lock() {
	w.mu.Lock()
	if w.latest == nil {
		w.latest, w.deleted, w.doubts = map[K]T{}, lru.New(rememberedDeletions), map[K]bool{}
	}
}

// Put remembers a state of an object. It returns false if that state, a later one or the object's deletion is known
// already, as when the answer to a write arrives after the watch's events.
func (w *OwnWrites[K, T]) Put(key K, object T) bool {
	w.lock()
	defer w.mu.Unlock()
	known, has := w.latest[key]
	if w.isDeleted(object) || has && (Newer(known, object) || sameState(known, object)) {
		return false
	}
	w.latest[key] = object
	return true
}

// Drop remembers that an object was deleted in the given state. It returns whether Put had accepted that object, and
// no later object with the same key.
func (w *OwnWrites[K, T]) Drop(key K, object T) bool {
	w.lock()
	defer w.mu.Unlock()
	if !w.isDeleted(object) {
		w.deleted.Add(object.GetUID(), &metav1.ObjectMeta{ResourceVersion: object.GetResourceVersion()})
	}
	if known, has := w.latest[key]; !has || known.GetUID() != object.GetUID() {
		return false
	}
	delete(w.latest, key)
	return true
}

// Doubt remembers that a write failed, and may have been carried out all the same. Read and Confirm settle that.
func (w *OwnWrites[K, T]) Doubt(key K) {
	w.lock()
	defer w.mu.Unlock()
	w.doubts[key] = true
}

// Forget discards the write and the doubt of a key that is of no more interest.
func (w *OwnWrites[K, T]) Forget(key K) {
	w.lock()
	defer w.mu.Unlock()
	delete(w.latest, key)
	delete(w.doubts, key)
}

// Get returns the later of what the cache has, which may be nil, and what was written. A written object that the cache
// lacks counts as existing until Drop or Forget is called. If others may delete the object unnoticed, use Read.
func (w *OwnWrites[K, T]) Get(key K, cached T) T {
	w.lock()
	defer w.mu.Unlock()
	var none T
	if cached != none && w.isDeleted(cached) {
		cached = none
	}
	if written, has := w.latest[key]; has && (cached == none || Newer(written, cached)) {
		return written
	}
	delete(w.latest, key)
	return cached
}

// List is Get for all the objects that match. cached is what the cache has listed of them.
func (w *OwnWrites[K, T]) List(cached []T, keyOf func(T) K, matches func(T) bool) (listed []T) {
	var none T
	inCache := map[K]bool{}
	for _, object := range cached {
		inCache[keyOf(object)] = true
		listed = append(listed, w.Get(keyOf(object), object))
	}
	w.lock()
	defer w.mu.Unlock()
	for key, written := range w.latest {
		if !inCache[key] {
			listed = append(listed, written)
		}
	}
	return slices.DeleteFunc(listed, func(object T) bool { return object == none || !matches(object) })
}

// Read returns what the cache has, unless the cache is behind a write or the key is in doubt. It then returns what fetch
// reads from the API server, which is nil if the object does not exist.
func (w *OwnWrites[K, T]) Read(key K, cached T, fetch func() (T, error)) (T, error) {
	behind, doubted := w.Get(key, cached) != cached, w.takeDoubt(key)
	if !behind && !doubted {
		return cached, nil
	}
	var none T
	current, err := fetch()
	w.lock()
	defer w.mu.Unlock()
	switch {
	case err != nil, current == none && cached != none:
		w.doubts[key] = true
	case current != none:
		w.latest[key] = current
	}
	return current, err
}

// Confirm calls reread with each key in doubt that matches. That has to ask the API server, and call Put or Drop.
// Confirm stops at the first error, and the keys that were not read stay in doubt.
func (w *OwnWrites[K, T]) Confirm(matches func(K) bool, reread func(K) error) error {
	for _, key := range w.InDoubt(matches) {
		w.takeDoubt(key)
		if err := reread(key); err != nil {
			w.Doubt(key)
			return err
		}
	}
	return nil
}

// InDoubt lists the keys in doubt that match, and leaves them so.
func (w *OwnWrites[K, T]) InDoubt(matches func(K) bool) (keys []K) {
	w.lock()
	defer w.mu.Unlock()
	for key := range w.doubts {
		if matches(key) {
			keys = append(keys, key)
		}
	}
	return keys
}

// takeDoubt comes before the read that settles a doubt, so that a write which fails during the read is still in doubt afterwards.
func (w *OwnWrites[K, T]) takeDoubt(key K) bool {
	w.lock()
	defer w.mu.Unlock()
	doubted := w.doubts[key]
	delete(w.doubts, key)
	return doubted
}

// isDeleted goes by the version as well as the UID, since a watch also reports as deleted an object that has lost a
// label, and the object may get the label back.
func (w *OwnWrites[K, T]) isDeleted(object T) bool {
	item, _ := w.deleted.Get(object.GetUID())
	last, deleted := item.(*metav1.ObjectMeta)
	return deleted && !Newer(object, last)
}

func sameState(a, b metav1.Object) bool {
	return a.GetUID() == b.GetUID() && a.GetResourceVersion() == b.GetResourceVersion()
}
