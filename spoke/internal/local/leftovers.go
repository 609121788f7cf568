package local

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/spoke/internal/live"
)

// leftovers are the objects that the spoke still has from a fleet that it left, and for which it has no order. The Runner's lock
// guards them.
type leftovers struct {
	objects map[v1alpha1.ResourceID][]assignment.InventoryEntry
	// ordered has the resources that have had an order since the present search began. It is nil between searches.
	ordered map[v1alpha1.ResourceID]bool
}

// FindLeftovers searches the cluster for work that has no order. One search must end before the next begins.
func (r *Runner) FindLeftovers(ctx context.Context) error {
	r.mu.Lock()
	r.left.ordered = map[v1alpha1.ResourceID]bool{}
	for _, s := range r.states {
		r.left.ordered[s.owner] = !s.leaves.Load()
	}
	r.mu.Unlock()

	found, err := live.Survey(ctx, r.tenants.Config, func(id v1alpha1.ResourceID) bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		// Anybody may write such annotations, and one name that is too long would make the hub refuse the whole status.
		return !r.left.ordered[id] && r.Kinds[id.Kind].Run != nil && len(validation.IsDNS1123Subdomain(id.Name)) == 0
	})

	r.mu.Lock()
	defer r.mu.Unlock()
	maps.DeleteFunc(found, func(id v1alpha1.ResourceID, _ []assignment.InventoryEntry) bool { return r.left.ordered[id] })
	r.left.ordered = nil
	if err != nil {
		return fmt.Errorf("search for work that was left behind: %w", err)
	}
	r.left.objects = found
	return nil
}

// Leftovers names the resources that the last search has found, and that have had no order since.
func (r *Runner) Leftovers() []v1alpha1.ResourceID {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Collect(maps.Keys(r.left.objects))
}

// takeLeftovers returns a resource's leftovers and forgets them. Each pass calls it, since a resource with an order has none.
func (r *Runner) takeLeftovers(id v1alpha1.ResourceID) []assignment.InventoryEntry {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.left.ordered != nil {
		r.left.ordered[id] = true
	}
	objects := r.left.objects[id]
	delete(r.left.objects, id)
	return objects
}

// Has reports whether the spoke has an order for a resource, or leftovers of it.
func (r *Runner) Has(id v1alpha1.ResourceID) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.states[names.Assignment(id)] != nil || r.left.objects[id] != nil
}
