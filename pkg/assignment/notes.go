package assignment

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"nave.dev/nave/api/v1alpha1"
)

// SessionNotes is what a Session keeps in its Ledger.
type SessionNotes struct {
	// SessionUID tells the Session from an earlier one with the same name.
	SessionUID types.UID `json:"sessionUID"`
	// WaitingSince is when the Session last began to wait for a worker.
	WaitingSince time.Time `json:"waitingSince"`
	ClaimedAt    time.Time `json:"claimedAt,omitzero"`
	// Pod and PodUID name the worker. They stay when the Session ends, and are cleared when the worker is replaced.
	Pod    string    `json:"pod,omitempty"`
	PodUID types.UID `json:"podUID,omitempty"`
	// HasFiles says that the Session's files have been written into the worker.
	HasFiles    bool  `json:"furnished,omitempty"`
	LostWorkers int32 `json:"lostWorkers,omitempty"`
	// End is stored before the worker is deleted, or a restarted agent would report the worker as lost.
	End *FinalPhase[v1alpha1.SessionPhase] `json:"end,omitempty"`
}

// FinalPhase is how a Session or a run ends, and why.
type FinalPhase[Phase ~string] struct {
	Phase   Phase  `json:"phase"`
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

// PoolNotes is what a WorkerPool keeps in its Ledger.
type PoolNotes struct {
	// Template is the hash of the template that these notes are about.
	Template string `json:"template"`
	// WarmMinIdle is the minIdle that the pool has reached with that template. Without it, the pool would stop being ready
	// each time that a worker is claimed.
	WarmMinIdle *int `json:"warmMinIdle,omitempty"`
	// Owed lists the replacements of failed workers that there has been no room for yet.
	Owed []NewWorker `json:"owed,omitempty"`
}

// NewWorker is a worker that is yet to be created.
type NewWorker struct {
	// Failures counts the workers that failed in its place. LastFailure says why the last one did, as REASON: MESSAGE.
	Failures    int    `json:"failures"`
	LastFailure string `json:"lastFailure"`
}

// RunNotes is what a WorkflowRun keeps in its Ledger.
type RunNotes struct {
	StartedAt time.Time `json:"startedAt"`
	// Steps are sorted as in the payload.
	Steps []*StepNotes `json:"steps"`
	// End is set once the run can no longer succeed. Some steps may still be running.
	End *FinalPhase[v1alpha1.RunPhase] `json:"doom,omitempty"`
	// Recall is set once the hub has asked for the run back.
	Recall RecallState `json:"recall,omitempty"`
}

// RecallState is how far a spoke has come in giving a run back to the hub.
type RecallState string

const (
	// RecallBegun means that some of the run's pods may have FinalizerRecall.
	RecallBegun RecallState = "Begun"
	// RecallDone means that no step has started on this spoke, and none ever will, whatever the hub orders later.
	RecallDone RecallState = "Done"
)

// StepNotes is the progress of one step.
type StepNotes struct {
	v1alpha1.StepStatus `json:",inline"`
	// Attempt is set while an attempt is under way, and RetryAt between two attempts.
	Attempt *StepAttempt `json:"attempt,omitempty"`
	RetryAt time.Time    `json:"retryAt,omitzero"`
	// Recalls counts the attempts whose pods a recall has deleted before they had a node. They use up no retry.
	Recalls int32 `json:"recalls,omitempty"`
}

// StepAttempt is an attempt of a step that is under way.
type StepAttempt struct {
	Since time.Time `json:"since"`
	// PodUID is empty until the pod is known to exist.
	PodUID types.UID `json:"podUID,omitempty"`
	// UnsureUntil is how long the pod may still appear, after a request to create it that was neither granted nor refused.
	UnsureUntil time.Time `json:"unsureUntil,omitzero"`
	// Stop is set when the attempt has to stop. It is the outcome that the attempt will have once its pod has stopped.
	Stop      *StepOutcome `json:"stop,omitempty"`
	StopSince time.Time    `json:"stopSince,omitzero"`
}

// StepOutcome is how an attempt ends.
type StepOutcome struct {
	Phase   v1alpha1.StepPhase `json:"phase"`
	Message string             `json:"message,omitempty"`
	// Final says that another attempt would fail too.
	Final   bool              `json:"final,omitempty"`
	Outputs map[string]string `json:"-"`
}
