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
	"k8s.io/utils/clock"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/spoke/internal/tenant"
)

const (
	// rememberedDeletions has to outlast the time for which the answer to a write can be on its way.
	rememberedDeletions = 4096
	// refillDelay lets a claim's first command start before the next worker does, which on a small node competes with
	// it. It also gathers the changes of one claim into one report. Claims in quick succession, as of a chain of short
	// steps, stretch it up to longestRefillDelay.
	refillDelay        = time.Second
	longestRefillDelay = 4 * time.Second
)

// Desk is what the pools and Sessions of one spoke share: the workers, and who waits for one. It takes in the agent's
// own writes at once, since a pool that acted on a cache which lacked them would make workers twice. All of it follows
// from pods and stored Assignments, so a restart loses nothing.
type Desk struct {
	tenants tenant.Tenants
	clock   clock.PassiveClock
	synced  toolscache.InformerSynced
	// wake asks for a pass, and must not block.
	wake func(id v1alpha1.ResourceID, after time.Duration)

	opening sync.Mutex
	opened  bool

	mu    sync.Mutex
	pools map[v1alpha1.ResourceID]*roster
	gone  *lru.Cache
	seats map[v1alpha1.ResourceID]*seat
}

// roster is one pool's.
type roster struct {
	workers map[types.UID]*worker
	queue   map[claim]waiter
	// template is that of the workers to hand out first.
	template string
	// refillAt ends the pause after a claim, or a succession of them that began at firstClaim.
	firstClaim, refillAt time.Time
}

// Caches restricts the manager's cache of pods to workers. They keep their managed fields, which tell an injected container.
func Caches(byObject map[client.Object]cache.ByObject) {
	// The label's key is a constant, which parses.
	pooled, _ := labels.Parse(v1alpha1.LabelPool)
	byObject[&corev1.Pod{}] = cache.ByObject{Label: pooled, Transform: func(pod any) (any, error) { return pod, nil }}
}

// NewDesk returns a Desk that fills once mgr leads.
func NewDesk(ctx context.Context, mgr manager.Manager, wake func(id v1alpha1.ResourceID, after time.Duration)) (*Desk, error) {
	d := &Desk{
		tenants: tenant.New(mgr), clock: clock.RealClock{}, wake: wake,
		pools: map[v1alpha1.ResourceID]*roster{}, gone: lru.New(rememberedDeletions), seats: map[v1alpha1.ResourceID]*seat{},
	}
	informer, err := mgr.GetCache().GetInformer(ctx, &corev1.Pod{})
	if err != nil {
		return nil, fmt.Errorf("watch workers: %w", err)
	}
	registration, err := informer.AddEventHandler(kube.OnChange(func(before, after *corev1.Pod) {
		if before != nil && (after == nil || after.UID != before.UID || workerOf(after) == nil) {
			d.drop(workerOf(before))
		}
		if after != nil {
			d.put(workerOf(after))
		}
	}))
	if err != nil {
		return nil, fmt.Errorf("watch workers: %w", err)
	}
	d.synced = registration.HasSynced
	return d, nil
}

// Open returns once the Desk knows every worker, and every Session that was waiting when the agent started.
func (d *Desk) Open(ctx context.Context) error {
	d.opening.Lock()
	defer d.opening.Unlock()
	if d.opened {
		return nil
	}
	if !toolscache.WaitForCacheSync(ctx.Done(), d.synced) {
		return ctx.Err()
	}
	var stored v1alpha1.AssignmentList
	if err := d.tenants.Client.List(ctx, &stored, client.UnsafeDisableDeepCopy); err != nil {
		return fmt.Errorf("list the stored Sessions: %w", err)
	}
	for i := range stored.Items {
		if v := recallVisit(&stored.Items[i], d.clock.Now()); v != nil && v.waits() {
			d.enqueue(v.pool(), v.waiter())
		}
	}
	d.opened = true
	return nil
}

// edit changes a pool's roster, and wakes those whom that may concern.
func (d *Desk) edit(pool v1alpha1.ResourceID, change func(*roster) (changed bool)) {
	d.mu.Lock()
	r := d.pools[pool]
	if r == nil {
		r = &roster{workers: map[types.UID]*worker{}, queue: map[claim]waiter{}}
		d.pools[pool] = r
	}
	changed := change(r)
	if len(r.workers)+len(r.queue) == 0 {
		delete(d.pools, pool)
	}
	d.mu.Unlock()
	if !changed {
		return
	}
	if unserved := d.call(pool); unserved {
		d.wake(pool, 0)
	} else {
		d.wake(pool, refillDelay)
	}
}

// put takes in a state of a worker, unless a later one is known.
func (d *Desk) put(w *worker) {
	if w == nil {
		return
	}
	d.edit(w.pool, func(r *roster) bool {
		known := r.workers[w.UID]
		last, _ := d.gone.Get(w.UID)
		if version, gone := last.(*metav1.ObjectMeta); (gone && !kube.Newer(w, version)) || (known != nil && !kube.Newer(w, known)) {
			return false
		}
		if known != nil {
			w.wasReady, w.DeletionTimestamp = w.wasReady || known.wasReady, cmp.Or(w.DeletionTimestamp, known.DeletionTimestamp)
		}
		r.workers[w.UID] = w
		return true
	})
	d.wakeHolder(w)
}

// dismiss notes that a worker's deletion was accepted.
func (d *Desk) dismiss(w *worker) {
	d.edit(w.pool, func(r *roster) bool {
		known := r.workers[w.UID]
		if known == nil || known.going() {
			return false
		}
		going := *known
		going.DeletionTimestamp = &metav1.Time{Time: d.clock.Now()}
		r.workers[w.UID] = &going
		return true
	})
}

func (d *Desk) drop(w *worker) {
	if w == nil {
		return
	}
	d.edit(w.pool, func(r *roster) bool {
		d.gone.Add(w.UID, &metav1.ObjectMeta{ResourceVersion: w.ResourceVersion})
		delete(r.workers, w.UID)
		return true
	})
	d.wakeHolder(w)
}

func (d *Desk) wakeHolder(w *worker) {
	if !w.claimed() {
		d.wake(w.pool, 0)
	} else {
		d.wake(w.claim.holder, 0)
	}
}

func (d *Desk) workersOf(pool v1alpha1.ResourceID) []*worker {
	d.mu.Lock()
	defer d.mu.Unlock()
	if r := d.pools[pool]; r != nil {
		return slices.SortedFunc(maps.Values(r.workers), oldestFirst)
	}
	return nil
}

func (d *Desk) poolsIn(namespace string) []v1alpha1.ResourceID {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.DeleteFunc(slices.Collect(maps.Keys(d.pools)), func(pool v1alpha1.ResourceID) bool { return pool.Namespace != namespace })
}

func (d *Desk) prefer(pool v1alpha1.ResourceID, template string) {
	d.edit(pool, func(r *roster) bool {
		r.template = template
		return false
	})
}

func (d *Desk) noteClaim(pool v1alpha1.ResourceID) {
	now := d.clock.Now()
	d.edit(pool, func(r *roster) bool {
		if !r.refillAt.After(now) {
			r.firstClaim = now
		}
		r.refillAt = now.Add(min(refillDelay, longestRefillDelay-now.Sub(r.firstClaim)))
		return false
	})
}

func (d *Desk) refillAt(pool v1alpha1.ResourceID) time.Time {
	d.mu.Lock()
	defer d.mu.Unlock()
	if r := d.pools[pool]; r != nil {
		return r.refillAt
	}
	return time.Time{}
}
