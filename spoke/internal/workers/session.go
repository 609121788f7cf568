package workers

import (
	"context"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/spoke/internal/health"
	"nave.dev/nave/spoke/internal/local"
)

// Sessions returns how to run Sessions.
func (r *Registry) Sessions() local.Kind {
	return local.Kind{RunsOnce: true, Accept: local.Decodes[assignment.Session], Run: local.WithSpec(r.runSession), Withdraw: r.withdrawSession}
}

// sessionDriver makes one pass over one Session.
type sessionDriver struct {
	*Registry
	sessionState
	work local.Work
	now  time.Time
}

func (r *Registry) runSession(ctx context.Context, work local.Work, spec assignment.Session) (v1alpha1.AssignmentStatus, error) {
	s := &sessionDriver{Registry: r, sessionState: sessionState{id: work.Owner, spec: spec}, work: work, now: time.Now()}
	if err := r.Open(ctx); err != nil {
		return v1alpha1.AssignmentStatus{}, err
	}
	s.WaitingSince = s.now
	local.LoadNotes(work, &s.SessionNotes)
	if s.SessionUID != "" && s.SessionUID != s.spec.UID {
		// The order to remove an earlier Session of this name never came, as when the cluster was out of the fleet.
		if verdict := r.endSession(ctx, work, true); !verdict.Fine() {
			return local.Report(verdict), nil
		}
		s.SessionNotes = assignment.SessionNotes{WaitingSince: s.now}
	}

	verdict, err := s.advance(ctx)
	if err != nil {
		return v1alpha1.AssignmentStatus{}, err
	}
	if !s.waits() {
		r.LeaveAll(s.id)
	}
	if s.End != nil {
		r.deactivate(s.id, "the Session has ended: "+s.End.Message)
	}
	s.SessionUID = s.spec.UID
	local.SaveNotes(work, s.SessionNotes)
	if err := work.Flush(ctx); err != nil {
		return v1alpha1.AssignmentStatus{}, err
	}
	// This deletes the worker of a Session that has ended, and also any worker that was lost, or whose claim got no answer.
	r.retire(ctx, work, slices.DeleteFunc(s.claimed(), func(w *worker) bool { return s.End == nil && (w.UID == s.PodUID || s.waits() && w.usable()) }))
	return s.report(verdict), nil
}

func (s *sessionDriver) claimed() []*worker {
	return slices.DeleteFunc(s.workersOf(s.pool()), func(w *worker) bool { return w.claim.claimant != s.id })
}

func (s *sessionDriver) advance(ctx context.Context) (health.Verdict, error) {
	if s.End == nil && !s.ClaimedAt.IsZero() && s.reached(s.expiresAt()) {
		s.end(v1alpha1.SessionExpired, assignment.ReasonExpired, "its ttl has passed")
	}
	var w *worker
	if s.End == nil && s.PodUID != "" {
		var err error
		if w, err = s.check(ctx); err != nil {
			return health.Verdict{}, err
		}
	}
	if s.End != nil {
		return health.Verdict{}, nil
	}
	verdict := health.Healthy()
	if w == nil {
		w, verdict = s.acquire(ctx)
	}
	if w != nil && !s.HasFiles {
		verdict = s.writeFiles(ctx, w)
	}
	switch {
	case s.End != nil:
	case s.HasFiles:
		s.activate(s.id, w, s.spec, s.expiresAt().Sub(s.now))
		s.reached(s.expiresAt())
		if !w.ready() {
			verdict = health.Degraded("WorkerNotReady", "its worker %s is not ready", w.Name)
		}
	case s.reached(s.waiter().until):
		s.end(v1alpha1.SessionFailed, assignment.ReasonPendingTimeout, fmt.Sprintf("no worker within %s: %s", s.spec.PendingTimeout.Duration, verdict.Message))
	}
	return verdict, nil
}

// reached reports whether a time has come, and otherwise asks for another pass then.
func (s *sessionDriver) reached(at time.Time) bool {
	if at.After(s.now) {
		s.work.RecheckAt(at)
	}
	return !at.After(s.now)
}

// check returns the Session's worker, or nil if the worker is lost or its one terminal has closed.
func (s *sessionDriver) check(ctx context.Context) (*worker, error) {
	ours := func(w *worker) bool { return w.UID == s.PodUID && w.usable() }
	claimed := s.claimed()
	if !slices.ContainsFunc(claimed, func(w *worker) bool { return w.UID == s.PodUID }) {
		// A cache that has just been filled may be from before the claim.
		var err error
		if claimed, err = s.fetch(ctx, s.id.Namespace, v1alpha1.LabelSession, s.id.Name); err != nil {
			return nil, err
		}
	}
	i := slices.IndexFunc(claimed, ours)
	attached, open := s.terminals(s.id)
	attached = attached || (i >= 0 && claimed[i].Annotations[assignment.AnnotationAttached] != "")
	switch lost := "its worker " + s.Pod + " was lost"; {
	case i >= 0 && s.spec.Once && attached && !open:
		s.end(v1alpha1.SessionExpired, "Disconnected", "its one terminal has disconnected")
	case i >= 0:
		return claimed[i], nil
	case s.spec.ReplaceWorker && (!s.spec.Once || !attached):
		s.deactivate(s.id, lost+"; attach again for a fresh one")
		s.SessionNotes = assignment.SessionNotes{WaitingSince: s.now, ClaimedAt: s.ClaimedAt, LostWorkers: s.LostWorkers + 1}
	default:
		s.LostWorkers++
		s.end(v1alpha1.SessionFailed, assignment.ReasonWorkerLost, lost)
	}
	return nil, nil
}

// acquire claims a worker for this Session. If there is none, the verdict says why.
func (s *sessionDriver) acquire(ctx context.Context) (*worker, health.Verdict) {
	claimedAt := s.now
	if !s.ClaimedAt.IsZero() {
		claimedAt = s.ClaimedAt
	}
	w, verdict := s.take(ctx, s.work, s.pool(), s.waiter(), metav1.ObjectMeta{
		Labels: map[string]string{v1alpha1.LabelSession: s.id.Name},
		Annotations: map[string]string{
			assignment.AnnotationExpiresAt: s.now.Add(s.spec.TTL.Duration + time.Second).UTC().Format(time.RFC3339),
			assignment.AnnotationClaimedAt: claimedAt.UTC().Format(time.RFC3339Nano),
		},
	})
	if w == nil {
		return nil, verdict
	}
	s.Pod, s.PodUID, s.ClaimedAt = w.Name, w.UID, claimedAt
	if noted, err := time.Parse(time.RFC3339Nano, w.Annotations[assignment.AnnotationClaimedAt]); err == nil {
		s.ClaimedAt = noted
	}
	return w, verdict
}

func (r *Registry) withdrawSession(ctx context.Context, work local.Work) health.Verdict {
	return r.endSession(ctx, work, work.Order.State == v1alpha1.StateRemove)
}

func (r *Registry) endSession(ctx context.Context, work local.Work, destroy bool) health.Verdict {
	err := r.Open(ctx)
	r.LeaveAll(work.Owner)
	r.deactivate(work.Owner, "the Session has ended")
	var claimed []*worker
	if err == nil && destroy {
		claimed, err = r.fetch(ctx, work.Owner.Namespace, v1alpha1.LabelSession, work.Owner.Name)
	}
	if err != nil {
		return work.PodRefusal(err)
	}
	return r.retire(ctx, work, claimed)
}
