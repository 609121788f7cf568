package workers

import (
	"context"
	"maps"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/spoke/internal/health"
	"nave.dev/nave/spoke/internal/local"
	"nave.dev/nave/spoke/internal/pods"
	"nave.dev/nave/spoke/internal/tenant"
)

// Ticket asks for one worker for one attempt of a step.
type Ticket struct {
	Pool, Name, Step string
	// Since is its place in the queue.
	Since time.Time
}

// Held is a worker that a run has claimed.
type Held struct {
	tenant.Container
	UID          types.UID
	Ticket, Step string
	// Missed says that others are waiting for its place in the pool.
	Missed bool
}

func heldOf(w *worker) Held {
	return Held{Container: containerOf(w), UID: w.UID, Ticket: w.claim.ticket, Step: w.Labels[v1alpha1.LabelStep]}
}

// Claim returns the worker that a run's ticket has, or is due. Without one, it keeps its place until Leave.
func (d *Desk) Claim(ctx context.Context, work local.Work, t Ticket) (*Held, health.Verdict) {
	w, verdict := d.take(ctx, work, poolID(work.Owner.Namespace, t.Pool), waiter{claim: claim{work.Owner, t.Name}, created: t.Since}, metav1.ObjectMeta{
		Labels:      map[string]string{v1alpha1.LabelRun: work.Owner.Name, v1alpha1.LabelStep: t.Step},
		Annotations: map[string]string{annotationStepAttempt: t.Name, pods.AnnotationStartedAt: t.Since.UTC().Format(time.RFC3339Nano)},
	})
	if w == nil {
		return nil, verdict
	}
	d.Leave(work.Owner, t.Name)
	return new(heldOf(w)), verdict
}

// take returns the worker that is claimed for a waiter, or else says what that waits for.
func (d *Desk) take(ctx context.Context, work local.Work, pool v1alpha1.ResourceID, me waiter, marks metav1.ObjectMeta) (*worker, health.Verdict) {
	// The agent may have died between a claim and its note.
	for _, w := range d.workersOf(pool) {
		if w.claim == me.claim && w.usable() {
			return w, health.Healthy()
		}
	}
	// It gives no place in the queue, which would be a write on the hub for each waiter at each claim.
	queued := health.Progressing("waiting for a worker of the pool %s", pool.Name)
	d.enqueue(pool, me)
	waiting, idle := d.line(pool)
	turn := slices.IndexFunc(waiting, func(w waiter) bool { return w.claim == me.claim })
	if turn < 0 || turn >= len(idle) {
		return nil, queued
	}
	d.noteClaim(pool)
	marks.UID, marks.ResourceVersion = idle[turn].UID, idle[turn].ResourceVersion
	switch claimed, err := d.mark(ctx, idle[turn], marks); {
	case apierrors.IsConflict(err), apierrors.IsNotFound(err):
		// The change that caused this calls the queue again.
		return nil, queued
	case err != nil:
		return nil, work.Refusal(podRef(pool.Namespace), err)
	default:
		return claimed, health.Healthy()
	}
}

// Leave takes one of a holder's tickets out of its queue.
func (d *Desk) Leave(holder v1alpha1.ResourceID, ticket string) {
	d.dequeue(holder.Namespace, func(c claim) bool { return c == claim{holder, ticket} })
}

// LeaveAll takes them all out.
func (d *Desk) LeaveAll(holder v1alpha1.ResourceID) {
	d.dequeue(holder.Namespace, func(c claim) bool { return c.holder == holder })
}

func (d *Desk) dequeue(namespace string, leaves func(claim) bool) {
	for _, pool := range d.poolsIn(namespace) {
		d.edit(pool, func(r *roster) bool {
			before := len(r.queue)
			maps.DeleteFunc(r.queue, func(c claim, _ waiter) bool { return leaves(c) })
			return len(r.queue) < before
		})
	}
}

func (d *Desk) poolsIn(namespace string) []v1alpha1.ResourceID {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.DeleteFunc(slices.Collect(maps.Keys(d.pools)), func(pool v1alpha1.ResourceID) bool { return pool.Namespace != namespace })
}

// HeldBy returns a run's workers that are still running.
func (d *Desk) HeldBy(run v1alpha1.ResourceID) (held []Held) {
	for _, pool := range d.poolsIn(run.Namespace) {
		waiting, idle := d.line(pool)
		for _, w := range d.workersOf(pool) {
			if w.claim.holder == run && w.usable() {
				one := heldOf(w)
				one.Missed = len(waiting) > len(idle)
				held = append(held, one)
			}
		}
	}
	return held
}
