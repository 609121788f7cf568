package apply

import (
	"context"
	"sync"

	"k8s.io/apimachinery/pkg/types"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
)

// Exchange is where an object passes from the resource that has dropped it to a bundle that claims it. The owner offers
// the object in place of deleting it, and keeps it in its inventory until it sees the bundle's marks on it. So the object
// is in an inventory at every instant, and offers need not be stored: after a restart the owner makes them again.
type Exchange struct {
	// Claimants returns the bundles with adopt: Always whose stored order has an object, and that MayPass from its owner.
	Claimants func(ctx context.Context, owner v1alpha1.ResourceID, ref assignment.Ref) ([]v1alpha1.ResourceID, error)
	// Arriving reports whether an order for a bundle that might claim the owner's objects is in the mailbox, and not stored yet.
	Arriving func(owner v1alpha1.ResourceID) bool
	// Ledgers returns the stored ledgers of the resources whose objects may pass to a bundle.
	Ledgers func(ctx context.Context, claimant v1alpha1.ResourceID) ([][]byte, error)
	// Wake asks for a pass over a resource.
	Wake func(v1alpha1.ResourceID)

	mu     sync.Mutex
	offers map[assignment.Ref]offer
}

// offer is an object that its owner has dropped, with what the owner's ledger knows of it.
type offer struct {
	from v1alpha1.ResourceID
	// uid is empty for a Job that has deleted itself, of which only the outcome is left to pass on.
	uid           types.UID
	job           *jobRun
	claimPrefixes []string
	// taken says that a claimant has stored that outcome.
	taken bool
}

// MayPass reports whether one resource's objects may pass to another. A Bundle gets only its own tenant's, or a tenant
// could keep what an admin has ordered deleted, and delete what an admin has kept.
func MayPass(from, to v1alpha1.ResourceID) bool {
	return from != to && (to.Kind == assignment.KindClusterBundle || (to.Kind == assignment.KindBundle && to.Namespace == from.Namespace))
}

// put makes or renews an offer, and reports whether it has been taken.
func (e *Exchange) put(ref assignment.Ref, made offer) (taken bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.offers == nil {
		e.offers = map[assignment.Ref]offer{}
	}
	earlier := e.offers[ref]
	made.taken = earlier.taken && earlier.from == made.from && made.uid == ""
	e.offers[ref] = made
	return made.taken
}

func (e *Exchange) offerTo(claimant v1alpha1.ResourceID, ref assignment.Ref) (offer, bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	found, offered := e.offers[ref]
	return found, offered && !found.taken && MayPass(found.from, claimant)
}

func (e *Exchange) markTaken(ref assignment.Ref, from v1alpha1.ResourceID) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if found := e.offers[ref]; found.from == from {
		found.taken = true
		e.offers[ref] = found
	}
}

func (e *Exchange) retract(ref assignment.Ref, from v1alpha1.ResourceID) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.offers[ref].from == from {
		delete(e.offers, ref)
	}
}
