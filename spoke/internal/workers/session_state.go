package workers

import (
	"encoding/json"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/spoke/internal/health"
	"nave.dev/nave/spoke/internal/local"
)

// sessionState is a Session's payload and its notes.
type sessionState struct {
	id   v1alpha1.ResourceID
	spec assignment.Session
	assignment.SessionNotes
}

// loadSession reads a Session from a stored Assignment, without reading its parts. It returns nil for any other Assignment.
func loadSession(stored *v1alpha1.Assignment, now time.Time) *sessionState {
	s := &sessionState{id: stored.Spec.Resource, SessionNotes: assignment.SessionNotes{WaitingSince: now}}
	if s.id.Kind != assignment.KindSession || stored.Spec.Payload == nil {
		return nil
	}
	opened, err := assignment.Encoded{Payload: *stored.Spec.Payload}.Open()
	ledger, _, ledgerErr := assignment.LedgerOf(stored)
	if err != nil || ledgerErr != nil || assignment.Decode(opened.Spec, &s.spec) != nil {
		return nil
	}
	_ = json.Unmarshal(ledger.Notes, &s.SessionNotes)
	return s
}

func (s *sessionState) pool() v1alpha1.ResourceID {
	return poolID(s.id.Namespace, s.spec.Pool)
}

func (s *sessionState) waits() bool {
	return s.End == nil && s.PodUID == ""
}

func (s *sessionState) waiter() waiter {
	return waiter{claim: claim{claimant: s.id}, created: s.spec.Created.Time, until: s.WaitingSince.Add(s.spec.PendingTimeout.Duration)}
}

func (s *sessionState) expiresAt() time.Time {
	return s.ClaimedAt.Add(s.spec.TTL.Duration)
}

func (s *sessionState) end(phase v1alpha1.SessionPhase, reason, message string) {
	s.End = &assignment.FinalPhase[v1alpha1.SessionPhase]{Phase: phase, Reason: reason, Message: message}
}

// report returns the report on the Session. The verdict counts only while the Session has not ended.
func (s *sessionState) report(verdict health.Verdict) v1alpha1.AssignmentStatus {
	state := v1alpha1.SessionState{Phase: v1alpha1.SessionPending, Pod: s.Pod, LostWorkers: s.LostWorkers}
	if !s.ClaimedAt.IsZero() {
		state.ClaimedAt, state.ExpiresAt = &metav1.Time{Time: s.ClaimedAt}, &metav1.Time{Time: s.expiresAt()}
	}
	switch {
	case s.End != nil:
		state.Phase, verdict = s.End.Phase, health.Verdict{Health: v1alpha1.HealthFailed, Reason: s.End.Reason, Message: s.End.Message}
	case s.HasFiles:
		state.Phase = v1alpha1.SessionActive
	}
	status := local.Report(verdict)
	status.Available, status.Detail = verdict.Fine(), local.Detail(state)
	return status
}
