package local

import (
	"maps"
	"sync"
	"time"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/spoke/internal/apply"
)

const (
	// arrivalPatience bounds how long an order counts as arriving, since the courier may lose the hub before it has stored it.
	arrivalPatience = 30 * time.Second
	// cacheLag is how long a stored order may take to show in the cache.
	cacheLag = 200 * time.Millisecond
)

// Arrivals holds the bundles whose new orders the courier has seen and not stored yet. When it has many to carry, a claim
// may be stored long after the order that drops the same object.
type Arrivals struct {
	mu    sync.Mutex
	until map[v1alpha1.ResourceID]time.Time
}

// Announce says that the mailbox has a new order.
func (a *Arrivals) Announce(order v1alpha1.AssignmentSpec) {
	if !isBundle(order.Resource) || order.State != v1alpha1.StateRun {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.until == nil {
		a.until = map[v1alpha1.ResourceID]time.Time{}
	}
	a.until[order.Resource] = time.Now().Add(arrivalPatience)
}

// Settle says that a resource's order is stored, or refused.
func (a *Arrivals) Settle(id v1alpha1.ResourceID) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if soon := time.Now().Add(cacheLag); a.until[id].After(soon) {
		a.until[id] = soon
	}
}

// mayClaimFrom reports whether an arriving order may claim one of a resource's objects.
func (a *Arrivals) mayClaimFrom(owner v1alpha1.ResourceID) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	now := time.Now()
	maps.DeleteFunc(a.until, func(_ v1alpha1.ResourceID, until time.Time) bool { return until.Before(now) })
	for id := range a.until {
		if apply.MayPass(owner, id) {
			return true
		}
	}
	return false
}
