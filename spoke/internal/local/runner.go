package local

import (
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/pace"
	"nave.dev/nave/spoke/internal/apply"
	"nave.dev/nave/spoke/internal/backends"
	"nave.dev/nave/spoke/internal/tenant"
)

// longestRetry bounds how long a conflict or a refusal outlasts its cause.
const longestRetry = 10 * time.Second

// Runner reconciles the spoke's own copies of its Assignments. Set Kinds, Track and Imports before the manager starts.
type Runner struct {
	// Kinds has all that differs from one kind of resource to another, by the kind's name.
	Kinds map[string]Kind
	// Track is told which objects a share manages, before each report on the share goes out.
	Track func(id v1alpha1.ResourceID, phase v1alpha1.AssignmentPhase, managed []assignment.Ref)

	Imports apply.Imports
	// Backends has the endpoints of the cluster's Services.
	Backends *backends.Index

	reports
	cluster apply.Cluster
	tenants tenant.Tenants
	copies  copies
	queue   pace.Queue[string]
	started time.Time
	// large lets each tenant have one pass at a time over large content, which takes long, and many times its size in memory.
	large *pace.Turns[string, string]
	// adoptions caches an adoption by the name of its Assignment, or else each removal of an object would decode every
	// bundle's payload. decoding keeps several passes from each holding a copy of a large payload at once.
	adoptions sync.Map
	decoding  sync.Mutex

	mu     sync.Mutex
	states map[string]*state
	offers map[string]*offer
	left   leftovers
	// arriving has the resources that may adopt objects and whose new orders the courier has seen but not stored yet,
	// each with the time at which it stops counting.
	arriving map[v1alpha1.ResourceID]time.Time
}

// state is what the passes over one Assignment share. Others read only owner, retrying, leaves and objects.
type state struct {
	owner    v1alpha1.ResourceID
	retrying atomic.Bool
	// leaves says that the order releases the objects because the cluster leaves its fleet. The order may still be stored when the
	// cluster joins again.
	leaves atomic.Bool
	// objects is what the latest pass has judged. Runner.mu guards it.
	objects []apply.Standing

	// memory may be newer than the ledger in the cache, so that ledger is read only once.
	memory   *apply.Memory
	storedIn types.UID
	backoff  pace.Backoff
}

// Over reports whether a share must not start again once it has been removed, and has neither a ledger in memory nor a pod on
// this cluster. That goes for a kind that RunsOnce, and for work with atMostOnce, which may have moved to another cluster.
func (r *Runner) Over(id v1alpha1.ResourceID, order v1alpha1.Order) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return (r.Kinds[id.Kind].RunsOnce || order.AtMostOnce) && r.states[names.Assignment(id)] == nil &&
		len(r.cluster.Health.Pods.Under(assignment.Ref{Kind: id.Kind, Namespace: id.Namespace, Name: id.Name})) == 0
}

// Wake asks for another pass over a resource's share. A share that has had no pass yet is about to get one anyway.
func (r *Runner) Wake(id v1alpha1.ResourceID, after time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if name := names.Assignment(id); r.states[name] != nil {
		r.queue.AddAfter(name, after)
	}
}

func (r *Runner) wake(matches func(*state) bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for name, s := range r.states {
		if matches(s) {
			r.queue.Add(name)
		}
	}
}

// lose handles a stored copy that is gone. Its objects stay as they are. Unless the share was finished, its ledger stays in
// memory, since the courier is about to store the copy again.
func (r *Runner) lose(name string) {
	finished := r.Report(name).Phase == v1alpha1.PhaseFinished
	r.erase(name)
	r.adoptions.Delete(name)
	if finished {
		r.forget(name)
	}
}

func (r *Runner) forget(name string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.states, name)
}

func (r *Runner) stateOf(stored *v1alpha1.Assignment, ledger []byte) (*state, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := r.states[stored.Name]
	if s == nil {
		memory, err := apply.LoadMemory(ledger)
		if err != nil {
			return nil, err
		}
		if stored.Spec.State == v1alpha1.StateRemove {
			memory.Unadmit()
		}
		s = &state{owner: stored.Spec.Resource, memory: memory, storedIn: stored.UID}
		r.states[stored.Name] = s
	}
	if stored.UID != "" && s.storedIn != stored.UID {
		s.storedIn = stored.UID
		s.memory.Unstored()
	}
	return s, nil
}

func (r *Runner) publish(stored *v1alpha1.Assignment, report v1alpha1.AssignmentStatus) {
	report.Sequence, report.Digest = stored.Spec.Sequence, assignment.Digest(stored.Spec.Order)
	for _, dependent := range r.post(stored.Name, report) {
		r.queue.Add(dependent)
	}
}
