package workers

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/spoke/internal/health"
	"nave.dev/nave/spoke/internal/local"
)

// Sessions implements local.Reconciler and local.Withdrawer.
type Sessions struct {
	*Desk
}

// sessionPass is one pass over one Session.
type sessionPass struct {
	*Desk
	visit
	work local.Work
	now  time.Time
}

// Accept implements local.Reconciler.
func (Sessions) Accept(payload assignment.Content) error {
	return assignment.Decode(payload.Spec, &assignment.Session{})
}

// Run implements local.Reconciler.
func (s Sessions) Run(ctx context.Context, work local.Work) (v1alpha1.AssignmentStatus, error) {
	p := &sessionPass{Desk: s.Desk, visit: visit{id: work.Owner}, work: work, now: s.clock.Now()}
	if err := errors.Join(assignment.Decode(work.Spec, &p.spec), s.Open(ctx)); err != nil {
		return v1alpha1.AssignmentStatus{}, err
	}
	p.WaitingSince = p.now
	local.Recollect(work.Session, &p.sessionNotes)
	if p.SessionUID != "" && p.SessionUID != p.spec.UID {
		// The order to remove an earlier Session of this name never came, as when the cluster was out of the fleet.
		if verdict := s.end(ctx, work, true); !verdict.Fine() {
			return local.Report(verdict), nil
		}
		p.sessionNotes = sessionNotes{WaitingSince: p.now}
	}

	verdict, err := p.attend(ctx)
	if err != nil {
		return v1alpha1.AssignmentStatus{}, err
	}
	if !p.waits() {
		s.LeaveAll(p.id)
	}
	if p.End != nil {
		s.unseat(p.id, "the Session has ended: "+p.End.Message)
	}
	p.SessionUID = p.spec.UID
	local.Note(work.Session, p.sessionNotes)
	if err := work.Flush(ctx); err != nil {
		return v1alpha1.AssignmentStatus{}, err
	}
	// Beside the worker of a Session that has ended, that is any which was lost, or claimed with no answer.
	s.retire(ctx, work, slices.DeleteFunc(p.claimed(), func(w *worker) bool { return p.End == nil && (w.UID == p.PodUID || p.waits() && w.usable()) }))
	return p.report(verdict)
}

func (p *sessionPass) claimed() []*worker {
	return slices.DeleteFunc(p.workersOf(p.pool()), func(w *worker) bool { return w.claim.holder != p.id })
}

func (p *sessionPass) attend(ctx context.Context) (health.Verdict, error) {
	if p.End == nil && !p.ClaimedAt.IsZero() && p.reached(p.expiresAt()) {
		p.end(v1alpha1.SessionExpired, assignment.ReasonExpired, "its ttl has passed")
	}
	var w *worker
	if p.End == nil && p.PodUID != "" {
		var err error
		if w, err = p.check(ctx); err != nil {
			return health.Verdict{}, err
		}
	}
	if p.End != nil {
		return health.Verdict{}, nil
	}
	verdict := health.Healthy()
	if w == nil {
		w, verdict = p.acquire(ctx)
	}
	if w != nil && !p.Furnished {
		verdict = p.furnish(ctx, w)
	}
	switch {
	case p.End != nil:
	case p.Furnished:
		p.seat(p.id, w, p.spec, p.expiresAt().Sub(p.now))
		p.reached(p.expiresAt())
		if !w.ready() {
			verdict = health.Degraded("WorkerNotReady", "its worker %s is not ready", w.Name)
		}
	case p.reached(p.waiter().until):
		p.end(v1alpha1.SessionFailed, assignment.ReasonPendingTimeout, fmt.Sprintf("no worker within %s: %s", p.spec.PendingTimeout.Duration, verdict.Message))
	}
	return verdict, nil
}

// reached reports whether a time has come, and otherwise asks for another pass then.
func (p *sessionPass) reached(at time.Time) bool {
	if at.After(p.now) {
		p.work.RecheckAt(at)
	}
	return !at.After(p.now)
}

// check returns the Session's worker, or nil if that is lost or has served its turn.
func (p *sessionPass) check(ctx context.Context) (*worker, error) {
	ours := func(w *worker) bool { return w.UID == p.PodUID && w.usable() }
	claimed := p.claimed()
	if !slices.ContainsFunc(claimed, func(w *worker) bool { return w.UID == p.PodUID }) {
		// A cache that has just been filled may be from before the claim.
		var err error
		if claimed, err = p.fetch(ctx, p.id.Namespace, v1alpha1.LabelSession, p.id.Name); err != nil {
			return nil, err
		}
	}
	i := slices.IndexFunc(claimed, ours)
	attached, open := p.terminals(p.id)
	attached = attached || (i >= 0 && claimed[i].Annotations[annotationAttached] != "")
	switch lost := "its worker " + p.Pod + " was lost"; {
	case i >= 0 && p.spec.Once && attached && !open:
		p.end(v1alpha1.SessionExpired, "Disconnected", "its one terminal has disconnected")
	case i >= 0:
		return claimed[i], nil
	case p.spec.ReplaceWorker && (!p.spec.Once || !attached):
		p.unseat(p.id, lost+"; attach again for a fresh one")
		p.sessionNotes = sessionNotes{WaitingSince: p.now, ClaimedAt: p.ClaimedAt, LostWorkers: p.LostWorkers + 1}
	default:
		p.LostWorkers++
		p.end(v1alpha1.SessionFailed, assignment.ReasonWorkerLost, lost)
	}
	return nil, nil
}

// acquire returns a worker that is claimed for this Session, or else says what it waits for.
func (p *sessionPass) acquire(ctx context.Context) (*worker, health.Verdict) {
	claimedAt := p.now
	if !p.ClaimedAt.IsZero() {
		claimedAt = p.ClaimedAt
	}
	w, verdict := p.take(ctx, p.work, p.pool(), p.waiter(), metav1.ObjectMeta{
		Labels: map[string]string{v1alpha1.LabelSession: p.id.Name},
		Annotations: map[string]string{
			annotationExpiresAt: p.now.Add(p.spec.TTL.Duration + time.Second).UTC().Format(time.RFC3339),
			annotationClaimedAt: claimedAt.UTC().Format(time.RFC3339Nano),
		},
	})
	if w == nil {
		return nil, verdict
	}
	p.Pod, p.PodUID, p.ClaimedAt = w.Name, w.UID, claimedAt
	if noted, err := time.Parse(time.RFC3339Nano, w.Annotations[annotationClaimedAt]); err == nil {
		p.ClaimedAt = noted
	}
	return w, verdict
}

// Withdraw implements local.Withdrawer.
func (s Sessions) Withdraw(ctx context.Context, work local.Work) health.Verdict {
	return s.end(ctx, work, work.Order.State == v1alpha1.StateRemove)
}

func (s Sessions) end(ctx context.Context, work local.Work, destroy bool) health.Verdict {
	err := s.Open(ctx)
	s.LeaveAll(work.Owner)
	s.unseat(work.Owner, "the Session has ended")
	var claimed []*worker
	if err == nil && destroy {
		claimed, err = s.fetch(ctx, work.Owner.Namespace, v1alpha1.LabelSession, work.Owner.Name)
	}
	if err != nil {
		return work.PodRefusal(err)
	}
	return s.retire(ctx, work, claimed)
}
