package workers

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/spoke/internal/tenant"
)

const (
	// refillDelay lets a claim's first command start before the pool creates the next worker, since on a small node the two
	// compete. It also gathers the changes of one claim into one report. Claims in quick succession, as from a chain of short
	// steps, stretch the delay up to longestRefillDelay.
	refillDelay        = time.Second
	longestRefillDelay = 4 * time.Second
)

// Registry is what the pools, Sessions and runs of one spoke share: the workers, and the queues for them. It includes the agent's
// own writes at once, since a pool that acted on a stale cache would create workers twice. All of it follows from pods and stored
// Assignments, so a restart loses nothing.
type Registry struct {
	tenants tenant.Tenants
	synced  toolscache.InformerSynced
	// wake asks for a pass, and must not block.
	wake func(id v1alpha1.ResourceID, after time.Duration)

	opening sync.Mutex
	opened  bool

	mu       sync.Mutex
	pools    map[v1alpha1.ResourceID]poolState
	latest   kube.OwnWrites[types.UID, *worker]
	sessions map[v1alpha1.ResourceID]*activeSession
}

// poolState is one pool's workers and queue. It is zero for a pool that has neither.
type poolState struct {
	workers map[types.UID]*worker
	queue   map[claim]waiter
	// template is the hash of the pool's present template. Workers that have it are claimed first.
	template string
	// refillAt is when the pool may create workers again, after a series of claims that began at firstClaim.
	firstClaim, refillAt time.Time
}

// Caches restricts the manager's cache of pods to workers. They keep their managedFields, which show whether a container was
// injected.
func Caches(byObject map[client.Object]cache.ByObject) {
	// The label's key is a constant, which parses.
	pooled, _ := labels.Parse(v1alpha1.LabelPool)
	byObject[&corev1.Pod{}] = cache.ByObject{Label: pooled, Transform: func(pod any) (any, error) { return pod, nil }}
}

// NewRegistry returns a Registry that fills once mgr leads.
func NewRegistry(ctx context.Context, mgr manager.Manager, wake func(id v1alpha1.ResourceID, after time.Duration)) (*Registry, error) {
	r := &Registry{
		tenants: tenant.New(mgr), wake: wake,
		pools: map[v1alpha1.ResourceID]poolState{}, sessions: map[v1alpha1.ResourceID]*activeSession{},
	}
	informer, err := mgr.GetCache().GetInformer(ctx, &corev1.Pod{})
	if err != nil {
		return nil, fmt.Errorf("watch workers: %w", err)
	}
	registration, err := informer.AddEventHandler(kube.OnChange(func(before, after *corev1.Pod) {
		if before != nil && (after == nil || after.UID != before.UID || workerOf(after) == nil) {
			r.drop(workerOf(before))
		}
		if after != nil {
			r.put(workerOf(after))
		}
	}))
	if err != nil {
		return nil, fmt.Errorf("watch workers: %w", err)
	}
	r.synced = registration.HasSynced
	return r, nil
}

// Open returns once the Registry knows every worker, and every Session that was waiting when the agent started.
func (r *Registry) Open(ctx context.Context) error {
	r.opening.Lock()
	defer r.opening.Unlock()
	if r.opened {
		return nil
	}
	if !toolscache.WaitForCacheSync(ctx.Done(), r.synced) {
		return ctx.Err()
	}
	var stored v1alpha1.AssignmentList
	if err := r.tenants.Client.List(ctx, &stored, client.UnsafeDisableDeepCopy); err != nil {
		return fmt.Errorf("list the stored Sessions: %w", err)
	}
	for i := range stored.Items {
		if s := loadSession(&stored.Items[i], time.Now()); s != nil && s.waits() {
			r.enqueue(s.pool(), s.waiter())
		}
	}
	r.opened = true
	return nil
}

// edit changes a pool's state. If something has changed, it wakes the pool and those whose turn has come.
func (r *Registry) edit(pool v1alpha1.ResourceID, change func(*poolState) (changed bool)) {
	r.mu.Lock()
	p := r.pools[pool]
	if p.workers == nil {
		p.workers, p.queue = map[types.UID]*worker{}, map[claim]waiter{}
	}
	changed := change(&p)
	r.pools[pool] = p
	if len(p.workers)+len(p.queue) == 0 {
		delete(r.pools, pool)
	}
	r.mu.Unlock()
	if !changed {
		return
	}
	if unserved := r.wakeNext(pool); unserved {
		r.wake(pool, 0)
	} else {
		r.wake(pool, refillDelay)
	}
}

// put takes in a state of a worker, unless a later one is known.
func (r *Registry) put(w *worker) {
	if w == nil {
		return
	}
	r.edit(w.pool, func(p *poolState) bool {
		if !r.latest.Put(w.UID, w) {
			return false
		}
		if known := p.workers[w.UID]; known != nil {
			w.wasReady, w.DeletionTimestamp = w.wasReady || known.wasReady, cmp.Or(w.DeletionTimestamp, known.DeletionTimestamp)
		}
		p.workers[w.UID] = w
		return true
	})
	r.wakeOwner(w)
}

// noteDeleting notes that a worker's deletion was accepted.
func (r *Registry) noteDeleting(w *worker) {
	r.edit(w.pool, func(p *poolState) bool {
		known := p.workers[w.UID]
		if known == nil || known.going() {
			return false
		}
		going := *known
		going.DeletionTimestamp = &metav1.Time{Time: time.Now()}
		p.workers[w.UID] = &going
		return true
	})
}

func (r *Registry) drop(w *worker) {
	if w == nil {
		return
	}
	r.edit(w.pool, func(p *poolState) bool {
		r.latest.Drop(w.UID, w)
		delete(p.workers, w.UID)
		return true
	})
	r.wakeOwner(w)
}

// wakeOwner wakes the Session or run that has claimed a worker, or else the worker's pool.
func (r *Registry) wakeOwner(w *worker) {
	r.wake(cmp.Or(w.claim.claimant, w.pool), 0)
}

func (r *Registry) workersOf(pool v1alpha1.ResourceID) []*worker {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.SortedFunc(maps.Values(r.pools[pool].workers), oldestFirst)
}

func (r *Registry) poolsIn(namespace string) []v1alpha1.ResourceID {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.DeleteFunc(slices.Collect(maps.Keys(r.pools)), func(pool v1alpha1.ResourceID) bool { return pool.Namespace != namespace })
}

func (r *Registry) prefer(pool v1alpha1.ResourceID, template string) {
	r.edit(pool, func(p *poolState) bool {
		p.template = template
		return false
	})
}

func (r *Registry) noteClaim(pool v1alpha1.ResourceID) {
	now := time.Now()
	r.edit(pool, func(p *poolState) bool {
		if !p.refillAt.After(now) {
			p.firstClaim = now
		}
		p.refillAt = now.Add(min(refillDelay, longestRefillDelay-now.Sub(p.firstClaim)))
		return false
	})
}

func (r *Registry) refillAt(pool v1alpha1.ResourceID) time.Time {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.pools[pool].refillAt
}
