package local

import (
	"time"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/spoke/internal/apply"
)

const (
	// arrivalPatience bounds how long an order counts as arriving, since the courier may lose the hub before it stores the order.
	arrivalPatience = 30 * time.Second
	// cacheLag is how long a stored order may take to show in the cache.
	cacheLag = 200 * time.Millisecond
)

// Announce says that the mailbox has a new order. When the courier has many orders to store, the one that adopts an
// object may be stored long after the one that drops it.
func (r *Runner) Announce(order v1alpha1.AssignmentSpec) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.mayAdopt(order) {
		r.arriving[order.Resource] = time.Now().Add(arrivalPatience)
	}
}

// Arrived says that a resource's order has been stored, or refused.
func (r *Runner) Arrived(id v1alpha1.ResourceID) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if soon := time.Now().Add(cacheLag); r.arriving[id].After(soon) {
		r.arriving[id] = soon
	}
}

// adopterArriving reports whether an order that is not stored yet may adopt one of a resource's objects.
func (r *Runner) adopterArriving(owner v1alpha1.ResourceID) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	for id, until := range r.arriving {
		if until.Before(time.Now()) {
			delete(r.arriving, id)
		} else if apply.CanHandOver(owner, id) {
			return true
		}
	}
	return false
}
