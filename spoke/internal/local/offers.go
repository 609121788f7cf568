package local

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/names"
)

// The courier does not store an order itself, but offers it to the Runner. The next pass over the share finds out which objects
// the order brings, and stores the order and the ledger in one write, before it changes anything else.

// offerPause is the least time between a failure to store an order and the next try.
const offerPause = time.Second

// offer is an order that is not stored yet. Runner.mu guards it.
type offer struct {
	// copy is the spoke's copy as it will be, but for its ledger and the metadata that the API server sets.
	copy *v1alpha1.Assignment
	of   types.UID
	// due says that a pass is to store the order, or is doing so. taken says the latter.
	due, taken bool
	// failure is that of the last try, which ended at failedAt.
	failure  error
	failedAt time.Time
}

// carries reports whether this is the offer of one of the hub's Assignments, which may be nil.
func (o *offer) carries(received *v1alpha1.Assignment) bool {
	return received != nil && o.of == received.UID && sameOrder(o.copy.Spec, orderOf(received))
}

// Holds reports whether a copy, which may be nil, has the order of one of the hub's Assignments.
func Holds(stored, received *v1alpha1.Assignment) bool {
	if stored == nil {
		return false
	}
	record, err := assignment.RecordOfCopy(stored)
	return err == nil && record.Of == received.UID && sameOrder(stored.Spec, orderOf(received))
}

func orderOf(received *v1alpha1.Assignment) v1alpha1.AssignmentSpec {
	return v1alpha1.AssignmentSpec{Resource: received.Spec.Resource, Sequence: received.Spec.Sequence, Order: received.Spec.Order}
}

// Offer has the order of one of the hub's Assignments stored and carried out. Its parts must be on the spoke, and no other order
// may be Storing. The listener is called when the order is stored, or that has failed. Offer returns the last such failure of this
// very order.
func (r *Runner) Offer(received *v1alpha1.Assignment) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	name, order := received.Name, orderOf(received)
	o := r.offers[name]
	if o == nil || !o.carries(received) {
		o = &offer{of: received.UID, copy: &v1alpha1.Assignment{ObjectMeta: metav1.ObjectMeta{Namespace: names.SystemNamespace, Name: name}, Spec: order}}
		r.offers[name] = o
	}
	if o.due = time.Since(o.failedAt) >= offerPause; o.due && r.queue != nil {
		r.queue.Add(name)
	}
	return o.failure
}

// Storing reports whether an order that was offered still waits for its write.
func (r *Runner) Storing(name string) bool {
	return r.dueOffer(name) != nil
}

// Retract forgets an offered order, unless it is still that of the hub's Assignment, or a pass is storing it. received may be nil.
func (r *Runner) Retract(name string, received *v1alpha1.Assignment) {
	r.mu.Lock()
	o, queue := r.offers[name], r.queue
	retracts := o != nil && !o.taken && !o.carries(received)
	if retracts {
		delete(r.offers, name)
	}
	r.mu.Unlock()
	if retracts && queue != nil {
		for _, woken := range append(r.dependents(name), name) {
			queue.Add(woken)
		}
	}
}

// take keeps an offer from being retracted until it is settled. It reports false if it comes too late for that.
func (r *Runner) take(o *offer) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	o.taken = r.offers[o.copy.Name] == o
	return o.taken
}

// offered returns the copy of an order that is not stored yet, or nil.
func (r *Runner) offered(name string) *v1alpha1.Assignment {
	r.mu.Lock()
	defer r.mu.Unlock()
	if o := r.offers[name]; o != nil {
		return o.copy
	}
	return nil
}

func (r *Runner) dueOffer(name string) *offer {
	r.mu.Lock()
	defer r.mu.Unlock()
	if o := r.offers[name]; o != nil && o.due {
		return o
	}
	return nil
}

// dueCopies returns the orders that are Storing.
func (r *Runner) dueCopies() (due []*v1alpha1.Assignment) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, o := range r.offers {
		if o.due {
			due = append(due, o.copy)
		}
	}
	return due
}

// settle ends a try to store an offered order.
func (r *Runner) settle(o *offer, failure error) {
	r.mu.Lock()
	o.due, o.taken, o.failure, o.failedAt = false, false, failure, time.Now()
	if failure == nil {
		delete(r.offers, o.copy.Name)
	}
	r.mu.Unlock()
	r.tell(o.copy.Name)
}
