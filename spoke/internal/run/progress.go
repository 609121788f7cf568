package run

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/schedule"
	"nave.dev/nave/pkg/text"
)

const longestBackoff = 10 * time.Minute

// progress is what a run keeps in its ledger. It is a stored format, and all that the graph's rules depend on.
type progress struct {
	StartedAt time.Time `json:"startedAt"`
	// Steps are in the order of the payload's.
	Steps []*step `json:"steps"`
	// Doom is set once the run can no longer succeed.
	Doom *doom `json:"doom,omitempty"`
	// Recall is set once the hub has asked for the run back.
	Recall recallState `json:"recall,omitempty"`
}

type doom struct {
	Phase   v1alpha1.RunPhase `json:"phase"`
	Reason  string            `json:"reason"`
	Message string            `json:"message"`
}

type step struct {
	v1alpha1.StepStatus `json:",inline"`
	// Attempt is set while one is under way, and RetryAt between two.
	Attempt *attempt  `json:"attempt,omitempty"`
	RetryAt time.Time `json:"retryAt,omitzero"`
	// Recalls counts the attempts whose pods a recall has deleted before they had a node. They use up no retry.
	Recalls int32 `json:"recalls,omitempty"`

	spec *assignment.Step
}

type attempt struct {
	Since time.Time `json:"since"`
	// PodUID is empty until the pod is known to exist.
	PodUID types.UID `json:"podUID,omitempty"`
	// UnsureUntil is how long its pod may still appear, after a request to create it that was neither granted nor refused.
	UnsureUntil time.Time `json:"unsureUntil,omitzero"`
	// Stop is the outcome that the attempt will have once its pod has stopped, if it has been told to.
	Stop      *outcome  `json:"stop,omitempty"`
	StopSince time.Time `json:"stopSince,omitzero"`
}

// outcome ends an attempt.
type outcome struct {
	Phase   v1alpha1.StepPhase `json:"phase"`
	Message string             `json:"message,omitempty"`
	// Final says that another attempt would fare no better.
	Final   bool              `json:"final,omitempty"`
	Outputs map[string]string `json:"-"`
}

func failure(format string, args ...any) *outcome {
	return &outcome{Phase: v1alpha1.StepFailed, Message: fmt.Sprintf(format, args...)}
}

func finalFailure(format string, args ...any) *outcome {
	o := failure(format, args...)
	o.Final = true
	return o
}

// graph is a run's progress through its steps. Its methods are pure.
type graph struct {
	progress
	spec   *assignment.Run
	byName map[string]*step
	now    time.Time
	// recheckAt is when time alone moves the run on, or zero.
	recheckAt time.Time
}

// newGraph takes up stored progress, or starts if there is none.
func newGraph(spec *assignment.Run, stored progress, now time.Time) *graph {
	g := &graph{progress: progress{StartedAt: cmp.Or(stored.StartedAt, now), Doom: stored.Doom, Recall: stored.Recall}, spec: spec, byName: map[string]*step{}, now: now}
	known := map[string]*step{}
	for _, done := range spec.Done {
		known[done.Name] = &step{StepStatus: done}
	}
	for _, s := range stored.Steps {
		known[s.Name] = s
	}
	for i := range spec.Steps {
		name := spec.Steps[i].Name
		s := cmp.Or(known[name], &step{StepStatus: v1alpha1.StepStatus{Name: name, Phase: v1alpha1.StepPending}})
		s.spec, g.byName[name], g.Steps = &spec.Steps[i], s, append(g.Steps, s)
	}
	return g
}

// reached reports whether a time has come, and otherwise asks for another pass then.
func (g *graph) reached(at time.Time) bool {
	return schedule.Reached(&g.recheckAt, at, g.now)
}

func (g *graph) stamp() *metav1.Time {
	return new(metav1.NewTime(g.now).Rfc3339Copy())
}

// over reports whether the steps, or those under finally, have all ended.
func (g *graph) over(finally bool) bool {
	return !slices.ContainsFunc(g.Steps, func(s *step) bool { return s.spec.Finally == finally && !s.Phase.Ended() })
}

// result is how the run stands to end.
func (g *graph) result() v1alpha1.RunPhase {
	if g.Doom != nil {
		return g.Doom.Phase
	}
	return v1alpha1.RunSucceeded
}

func (g *graph) phase() v1alpha1.RunPhase {
	if g.over(false) && g.over(true) {
		return g.result()
	}
	return v1alpha1.RunRunning
}

// advance starts the attempts whose turn has come, and marks those that have to stop.
func (g *graph) advance() {
	interruption := g.interruption()
	for _, s := range g.Steps {
		switch {
		case s.Attempt != nil && s.Attempt.Stop == nil:
			g.limit(s, interruption)
		case s.Attempt != nil || s.Phase.Ended() || s.spec.Finally || g.Doom == nil:
		case s.Phase == v1alpha1.StepPending:
			s.Phase = v1alpha1.StepSkipped
		default:
			// Its retry is of no use any more.
			s.Phase, s.RetryAt, s.FinishedAt = v1alpha1.StepFailed, time.Time{}, g.stamp()
		}
	}
	finally := g.over(false)
	for _, s := range g.Steps {
		// Suspension does not keep a run that is bound to end from cleaning up.
		held := g.spec.Suspend && g.Doom == nil
		if s.Attempt == nil && !s.Phase.Ended() && s.spec.Finally == finally && !held && g.unblocked(s) && g.reached(s.RetryAt) {
			s.Phase, s.Attempts, s.Pod, s.Message = v1alpha1.StepRunning, s.Attempts+1, "", ""
			s.Attempt, s.RetryAt, s.StartedAt = &attempt{Since: g.now}, time.Time{}, cmp.Or(s.StartedAt, g.stamp())
			g.limit(s, nil)
		}
	}
}

// interruption returns the outcome for the steps that run when the run is cancelled or has timed out.
func (g *graph) interruption() *outcome {
	if g.over(false) {
		return nil
	}
	var d doom
	switch {
	case g.spec.Cancel:
		d = doom{Phase: v1alpha1.RunCancelled, Reason: "Cancelled", Message: "the run was cancelled"}
	case g.reached(g.StartedAt.Add(g.spec.Timeout.Duration)):
		d = doom{Phase: v1alpha1.RunFailed, Reason: "Timeout", Message: fmt.Sprintf("the run timed out after %s", g.spec.Timeout.Duration)}
	default:
		return nil
	}
	g.Doom = cmp.Or(g.Doom, &d)
	return &outcome{Phase: v1alpha1.StepCancelled, Message: d.Message, Final: true}
}

func (g *graph) limit(s *step, interruption *outcome) {
	if timeout := s.spec.Timeout.Duration; interruption == nil && timeout > 0 && g.reached(s.Attempt.Since.Add(timeout)) {
		interruption = failure("timed out after %s", timeout)
	}
	if interruption == nil {
		return
	}
	stop := *interruption
	if s.Message != "" {
		stop.Message += ": " + s.Message
	}
	s.Attempt.Stop, s.Attempt.StopSince = &stop, g.now
}

// unblocked needs no look at how the dependencies ended: after a failure that counts, only finally steps are left.
func (g *graph) unblocked(s *step) bool {
	return !slices.ContainsFunc(s.spec.DependsOn, func(name string) bool { return !g.byName[name].Phase.Ended() })
}

// conclude ends a step's attempt, and reports whether that is what makes the run fail.
func (g *graph) conclude(s *step, o *outcome) (fatal bool) {
	if o.Phase == v1alpha1.StepSucceeded {
		o = cmp.Or(g.checkOutputs(s, o.Outputs), o)
	}
	s.Attempt, s.Message = nil, text.Clip(o.Message, assignment.MaxStepMessage)
	if o.Phase == v1alpha1.StepFailed && !o.Final && s.Attempts-s.Recalls <= s.spec.Retries && (g.Doom == nil || s.spec.Finally) {
		first := s.spec.Backoff.Duration
		s.RetryAt = g.now.Add(max(first, min(min(first, longestBackoff)<<(s.Attempts-1), longestBackoff)))
		return false
	}
	s.Phase, s.Outputs, s.FinishedAt = o.Phase, o.Outputs, g.stamp()
	if fatal = o.Phase == v1alpha1.StepFailed && !s.spec.Optional && g.Doom == nil; fatal {
		g.Doom = &doom{Phase: v1alpha1.RunFailed, Reason: "StepFailed", Message: fmt.Sprintf("step %s: %s", s.Name, s.Message)}
		if s.Attempts > 1 {
			g.Doom.Message += fmt.Sprintf(" (attempt %d)", s.Attempts)
		}
	}
	return fatal
}
