package workers

import (
	"encoding/json"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/spoke/internal/apply"
	"nave.dev/nave/spoke/internal/health"
	"nave.dev/nave/spoke/internal/local"
)

// visit is one Session's stay on this cluster.
type visit struct {
	id   v1alpha1.ResourceID
	spec assignment.Session
	sessionNotes
}

// sessionNotes is what a Session keeps in its ledger. It is a stored format.
type sessionNotes struct {
	// SessionUID is that of the Session which these notes are on.
	SessionUID types.UID `json:"sessionUID"`
	// WaitingSince is when the Session last began to wait for a worker.
	WaitingSince time.Time `json:"waitingSince"`
	ClaimedAt    time.Time `json:"claimedAt,omitzero"`
	// Pod stays when the Session ends, and goes when the worker is replaced.
	Pod    string    `json:"pod,omitempty"`
	PodUID types.UID `json:"podUID,omitempty"`
	// Furnished says that the worker has its files.
	Furnished   bool  `json:"furnished,omitempty"`
	LostWorkers int32 `json:"lostWorkers,omitempty"`
	// End is stored before the worker is destroyed, or a restart would take that for a loss.
	End *ending `json:"end,omitempty"`
}

type ending struct {
	Phase   v1alpha1.SessionPhase `json:"phase"`
	Reason  string                `json:"reason"`
	Message string                `json:"message"`
}

// recallVisit reads a stored Assignment without its parts. It returns nil for one that runs no Session.
func recallVisit(stored *v1alpha1.Assignment, now time.Time) *visit {
	v := &visit{id: stored.Spec.Resource, sessionNotes: sessionNotes{WaitingSince: now}}
	if v.id.Kind != assignment.KindSession || stored.Spec.Payload == nil {
		return nil
	}
	opened, err := assignment.Encoded{Payload: *stored.Spec.Payload}.Open()
	memory, ledgerErr := apply.Recall(stored.Status.Ledger)
	if err != nil || ledgerErr != nil || assignment.Decode(opened.Spec, &v.spec) != nil {
		return nil
	}
	_ = json.Unmarshal(memory.Notes(), &v.sessionNotes)
	return v
}

func (v *visit) pool() v1alpha1.ResourceID {
	return poolID(v.id.Namespace, v.spec.Pool)
}

func (v *visit) waits() bool {
	return v.End == nil && v.PodUID == ""
}

func (v *visit) waiter() waiter {
	return waiter{claim: claim{holder: v.id}, created: v.spec.Created.Time, until: v.WaitingSince.Add(v.spec.PendingTimeout.Duration)}
}

func (v *visit) expiresAt() time.Time {
	return v.ClaimedAt.Add(v.spec.TTL.Duration)
}

func (v *visit) end(phase v1alpha1.SessionPhase, reason, message string) {
	v.End = &ending{Phase: phase, Reason: reason, Message: message}
}

// report words the verdict on a Session that goes on, or else its end.
func (v *visit) report(verdict health.Verdict) (v1alpha1.AssignmentStatus, error) {
	state := v1alpha1.SessionState{Phase: v1alpha1.SessionPending, Pod: v.Pod, LostWorkers: v.LostWorkers}
	if !v.ClaimedAt.IsZero() {
		state.ClaimedAt, state.ExpiresAt = &metav1.Time{Time: v.ClaimedAt}, &metav1.Time{Time: v.expiresAt()}
	}
	switch {
	case v.End != nil:
		state.Phase, verdict = v.End.Phase, health.Verdict{Health: v1alpha1.HealthFailed, Reason: v.End.Reason, Message: v.End.Message}
	case v.Furnished:
		state.Phase = v1alpha1.SessionActive
	}
	status := local.Report(verdict)
	status.Available = verdict.Fine()
	var err error
	status.Detail, err = local.Detail(&state, nil)
	return status, err
}
