package workers

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/spoke/internal/health"
	"nave.dev/nave/spoke/internal/local"
	"nave.dev/nave/spoke/internal/pods"
)

type waiter struct {
	claim
	// until is when the waiter gives up. It is zero for a waiter that calls Leave.
	created, until time.Time
}

func (r *Registry) enqueue(pool v1alpha1.ResourceID, w waiter) {
	r.edit(pool, func(p *poolState) bool {
		_, queued := p.queue[w.claim]
		p.queue[w.claim] = w
		return !queued
	})
}

// queueOf returns a pool's waiters, the oldest first, and its idle workers. The first waiter gets the first worker, the second
// gets the second, and so on, so that concurrent claims do not collide.
func (r *Registry) queueOf(pool v1alpha1.ResourceID) (waiting []waiter, idle []*worker) {
	now := time.Now()
	r.mu.Lock()
	defer r.mu.Unlock()
	p := r.pools[pool]
	served := map[claim]bool{}
	for _, w := range p.workers {
		if w.idle(now) {
			idle = append(idle, w)
		} else if w.usable() {
			served[w.claim] = true
		}
	}
	for _, w := range p.queue {
		if !served[w.claim] && (w.until.IsZero() || w.until.After(now)) {
			waiting = append(waiting, w)
		}
	}
	outdated := func(w *worker) int {
		if w.template() == p.template {
			return 0
		}
		return 1
	}
	slices.SortFunc(waiting, func(a, b waiter) int {
		return cmp.Or(a.created.Compare(b.created), cmp.Compare(a.claimant.Name, b.claimant.Name), cmp.Compare(a.attempt, b.attempt))
	})
	slices.SortFunc(idle, func(a, b *worker) int { return cmp.Or(outdated(a)-outdated(b), oldestFirst(a, b)) })
	return waiting, idle
}

// wakeNext wakes the waiters for which there is an idle worker, and reports whether others are left waiting.
func (r *Registry) wakeNext(pool v1alpha1.ResourceID) (unserved bool) {
	waiting, idle := r.queueOf(pool)
	for _, next := range waiting[:min(len(waiting), len(idle))] {
		r.wake(next.claimant, 0)
	}
	return len(waiting) > len(idle)
}

// take claims a worker for a waiter, or returns the one that it has claimed already. If there is none, the verdict says why.
func (r *Registry) take(ctx context.Context, work local.Work, pool v1alpha1.ResourceID, me waiter, marks metav1.ObjectMeta) (*worker, health.Verdict) {
	// The agent may have died after a claim, and before it stored the ledger.
	for _, w := range r.workersOf(pool) {
		if w.claim == me.claim && w.usable() {
			return w, health.Healthy()
		}
	}
	// The message names no place in the queue, since each claim would then cost a write on the hub for every waiter.
	queued := health.Progressing("waiting for a worker of the pool %s", pool.Name)
	r.enqueue(pool, me)
	waiting, idle := r.queueOf(pool)
	turn := slices.IndexFunc(waiting, func(w waiter) bool { return w.claim == me.claim })
	if turn < 0 || turn >= len(idle) {
		return nil, queued
	}
	r.noteClaim(pool)
	marks.UID, marks.ResourceVersion = idle[turn].UID, idle[turn].ResourceVersion
	var claimed *worker
	err := pods.TryWith(withoutConsent(marks, idle[turn]), pinning(idle[turn]), func(marks metav1.ObjectMeta) (err error) {
		claimed, err = r.mark(ctx, idle[turn], marks)
		return err
	})
	switch {
	case apierrors.IsConflict(err), apierrors.IsNotFound(err):
		// The worker has changed, and the event for that change wakes the queue again.
		return nil, queued
	case err != nil:
		return nil, work.PodRefusal(err)
	default:
		return claimed, health.Healthy()
	}
}

// Leave takes one attempt of a run's step out of its queue.
func (r *Registry) Leave(claimant v1alpha1.ResourceID, attempt string) {
	r.dequeue(claimant.Namespace, func(c claim) bool { return c == claim{claimant, attempt} })
}

// LeaveAll takes a Session, or all steps of a run, out of the queues.
func (r *Registry) LeaveAll(claimant v1alpha1.ResourceID) {
	r.dequeue(claimant.Namespace, func(c claim) bool { return c.claimant == claimant })
}

func (r *Registry) dequeue(namespace string, leaves func(claim) bool) {
	for _, pool := range r.poolsIn(namespace) {
		r.edit(pool, func(p *poolState) bool {
			before := len(p.queue)
			maps.DeleteFunc(p.queue, func(c claim, _ waiter) bool { return leaves(c) })
			return len(p.queue) < before
		})
	}
}
