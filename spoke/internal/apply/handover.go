package apply

import (
	"context"
	"sync"

	"k8s.io/apimachinery/pkg/types"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
)

// Handover passes an object from the resource that has dropped it to a bundle that adopts it. The owner offers the object in place
// of deleting it, and keeps it in its inventory until it sees the bundle's label and annotation on it. So the object is always in
// some inventory. Offers need not be stored, since the owner makes them again after a restart.
type Handover struct {
	// Adopters returns the bundles with `adopt: Always` whose stored or offered order lists an object, and to which its owner CanHandOver.
	Adopters func(ctx context.Context, owner v1alpha1.ResourceID, ref assignment.Ref) ([]v1alpha1.ResourceID, error)
	// Arriving reports whether the mailbox has an order, not stored yet, for a bundle that might adopt the owner's objects.
	Arriving func(owner v1alpha1.ResourceID) bool
	// Ledgers returns the stored ledgers of the resources whose objects may pass to a bundle.
	Ledgers func(ctx context.Context, adopter v1alpha1.ResourceID) ([][]byte, error)
	// Wake asks for a pass over a resource.
	Wake func(v1alpha1.ResourceID)

	mu     sync.Mutex
	offers map[assignment.Ref]offer
}

// offer is an object that its owner has dropped, with what the owner's ledger knows of it.
type offer struct {
	from v1alpha1.ResourceID
	// uid is empty for a Job that has deleted itself, of which only the outcome is left to pass on.
	uid         types.UID
	job         *assignment.JobRun
	pvcPrefixes []string
	// taken says that an adopter has stored that outcome.
	taken bool
}

// CanHandOver reports whether one resource's objects may pass to another. A Bundle gets only objects of its own tenant. Otherwise
// a tenant could keep what an admin has deleted, and delete what an admin has kept.
func CanHandOver(from, to v1alpha1.ResourceID) bool {
	return from != to && (to.Kind == assignment.KindClusterBundle || (to.Kind == assignment.KindBundle && to.Namespace == from.Namespace))
}

// put makes or renews an offer, and reports whether it has been taken.
func (h *Handover) put(ref assignment.Ref, made offer) (taken bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.offers == nil {
		h.offers = map[assignment.Ref]offer{}
	}
	earlier := h.offers[ref]
	made.taken = earlier.taken && earlier.from == made.from && made.uid == ""
	h.offers[ref] = made
	return made.taken
}

func (h *Handover) offerTo(adopter v1alpha1.ResourceID, ref assignment.Ref) (offer, bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	found, offered := h.offers[ref]
	return found, offered && !found.taken && CanHandOver(found.from, adopter)
}

func (h *Handover) markTaken(ref assignment.Ref, from v1alpha1.ResourceID) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if found := h.offers[ref]; found.from == from {
		found.taken = true
		h.offers[ref] = found
	}
}

func (h *Handover) retract(ref assignment.Ref, from v1alpha1.ResourceID) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.offers[ref].from == from {
		delete(h.offers, ref)
	}
}
