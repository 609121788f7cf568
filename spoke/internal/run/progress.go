package run

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/schedule"
	"nave.dev/nave/pkg/text"
)

const longestBackoff = 10 * time.Minute

// step pairs a step's progress with its part of the payload.
type step struct {
	*assignment.StepNotes
	spec *assignment.Step
}

func failure(format string, args ...any) *assignment.StepOutcome {
	return &assignment.StepOutcome{Phase: v1alpha1.StepFailed, Message: fmt.Sprintf(format, args...)}
}

func finalFailure(format string, args ...any) *assignment.StepOutcome {
	o := failure(format, args...)
	o.Final = true
	return o
}

// graph is a run's progress through its steps. Its methods make no requests.
type graph struct {
	assignment.RunNotes
	spec *assignment.Run
	// steps and byName point into RunNotes.Steps.
	steps  []*step
	byName map[string]*step
	now    time.Time
	// recheckAt is when time alone moves the run on, or zero.
	recheckAt time.Time
}

// newGraph continues from stored notes, which are empty for a run that is just starting.
func newGraph(spec *assignment.Run, stored assignment.RunNotes, now time.Time) *graph {
	known := map[string]*assignment.StepNotes{}
	for _, done := range spec.Done {
		known[done.Name] = &assignment.StepNotes{StepStatus: done}
	}
	for _, notes := range stored.Steps {
		known[notes.Name] = notes
	}
	g := &graph{RunNotes: stored, spec: spec, byName: map[string]*step{}, now: now}
	g.StartedAt, g.Steps = cmp.Or(stored.StartedAt, now), nil
	for i := range spec.Steps {
		name := spec.Steps[i].Name
		pending := &assignment.StepNotes{StepStatus: v1alpha1.StepStatus{Name: name, Phase: v1alpha1.StepPending}}
		s := &step{StepNotes: cmp.Or(known[name], pending), spec: &spec.Steps[i]}
		g.Steps, g.steps, g.byName[name] = append(g.Steps, s.StepNotes), append(g.steps, s), s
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
	return !slices.ContainsFunc(g.steps, func(s *step) bool { return s.spec.Finally == finally && !s.Phase.Ended() })
}

// result is the phase in which the run will end, unless a later step fails.
func (g *graph) result() v1alpha1.RunPhase {
	if g.End != nil {
		return g.End.Phase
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
	for _, s := range g.steps {
		switch {
		case s.Attempt != nil && s.Attempt.Stop == nil:
			g.limit(s, interruption)
		case s.Attempt != nil || s.Phase.Ended() || s.spec.Finally || g.End == nil:
		case s.Phase == v1alpha1.StepPending:
			s.Phase = v1alpha1.StepSkipped
		default:
			// Its retry is of no use any more.
			s.Phase, s.RetryAt, s.FinishedAt = v1alpha1.StepFailed, time.Time{}, g.stamp()
		}
	}
	finally := g.over(false)
	for _, s := range g.steps {
		// A run that has failed or was cancelled runs its finally steps even while it is suspended.
		held := g.spec.Suspend && g.End == nil
		if s.Attempt == nil && !s.Phase.Ended() && s.spec.Finally == finally && !held && g.unblocked(s) && g.reached(s.RetryAt) {
			s.Phase, s.Attempts, s.Pod, s.Message = v1alpha1.StepRunning, s.Attempts+1, "", ""
			s.Attempt, s.RetryAt, s.StartedAt = &assignment.StepAttempt{Since: g.now}, time.Time{}, cmp.Or(s.StartedAt, g.stamp())
			g.limit(s, nil)
		}
	}
}

// interruption returns the outcome for the steps that run when the run is cancelled or has timed out.
func (g *graph) interruption() *assignment.StepOutcome {
	if g.over(false) {
		return nil
	}
	var end assignment.FinalPhase[v1alpha1.RunPhase]
	switch {
	case g.spec.Cancel:
		end = assignment.FinalPhase[v1alpha1.RunPhase]{Phase: v1alpha1.RunCancelled, Reason: "Cancelled", Message: "the run was cancelled"}
	case g.reached(g.StartedAt.Add(g.spec.Timeout.Duration)):
		end = assignment.FinalPhase[v1alpha1.RunPhase]{Phase: v1alpha1.RunFailed, Reason: "Timeout", Message: fmt.Sprintf("the run timed out after %s", g.spec.Timeout.Duration)}
	default:
		return nil
	}
	g.End = cmp.Or(g.End, &end)
	return &assignment.StepOutcome{Phase: v1alpha1.StepCancelled, Message: end.Message, Final: true}
}

func (g *graph) limit(s *step, interruption *assignment.StepOutcome) {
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

// unblocked reports whether a step's dependencies have ended. It need not check how, since only finally steps start after a
// failure that counts.
func (g *graph) unblocked(s *step) bool {
	return !slices.ContainsFunc(s.spec.DependsOn, func(name string) bool { return !g.byName[name].Phase.Ended() })
}

// conclude ends a step's attempt, and reports whether this failure is the one that fails the run.
func (g *graph) conclude(s *step, o *assignment.StepOutcome) (fatal bool) {
	if o.Phase == v1alpha1.StepSucceeded {
		o = cmp.Or(g.checkOutputs(s, o.Outputs), o)
	}
	s.Attempt, s.Message = nil, text.Clip(o.Message, assignment.MaxStepMessage)
	if o.Phase == v1alpha1.StepFailed && !o.Final && s.Attempts-s.Recalls <= s.spec.Retries && (g.End == nil || s.spec.Finally) {
		first := s.spec.Backoff.Duration
		s.RetryAt = g.now.Add(max(first, min(min(first, longestBackoff)<<(s.Attempts-1), longestBackoff)))
		return false
	}
	s.Phase, s.Outputs, s.FinishedAt = o.Phase, o.Outputs, g.stamp()
	fatal = o.Phase == v1alpha1.StepFailed && !s.spec.Optional && g.End == nil
	if fatal {
		g.End = &assignment.FinalPhase[v1alpha1.RunPhase]{Phase: v1alpha1.RunFailed, Reason: "StepFailed", Message: fmt.Sprintf("step %s: %s", s.Name, s.Message)}
		if s.Attempts > 1 {
			g.End.Message += fmt.Sprintf(" (attempt %d)", s.Attempts)
		}
	}
	return fatal
}
