package health

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
)

// Verdict is the state of one object.
type Verdict struct {
	Health v1alpha1.Health
	// Reason is one word, and Message does not name the object.
	Reason, Message string
	// Note is what the user should know even about a healthy object, such as that it is paused. It does not name the object.
	Note string
	// Aside marks a fault that no other object waits for, since the fault may last until those objects exist. An autoscaler whose
	// target is missing has such a fault.
	Aside bool
	// Replicas is set for a workload.
	Replicas Replicas
	// RecheckIn is how soon the verdict may change without any watch event, or zero.
	RecheckIn time.Duration
}

// Replicas counts a workload's pods.
type Replicas struct {
	Wanted int32
	// Ready counts the available pods that no update is about to replace, and Serving counts all available pods. Outdated counts
	// the pods of earlier templates, except those that the update strategy leaves alone.
	Ready, Serving, Outdated int32
	Scheduled, Unschedulable int32
	// Declined counts the unschedulable pods that a node autoscaler adds no node for, and OverQuota those that a ResourceQuota
	// keeps the workload's controller from making.
	Declined, OverQuota int32
}

// Fine reports whether the object is healthy, or has no health that nave can check.
func (v Verdict) Fine() bool {
	return v.Health == v1alpha1.HealthHealthy || v.Health == v1alpha1.HealthUnchecked
}

// Phase returns the phase of a share whose worst verdict is v.
func (v Verdict) Phase() v1alpha1.AssignmentPhase {
	switch v.Health {
	case v1alpha1.HealthFailed:
		return v1alpha1.PhaseFailed
	case v1alpha1.HealthDegraded:
		return v1alpha1.PhaseDegraded
	case v1alpha1.HealthHealthy, v1alpha1.HealthUnchecked:
		return v1alpha1.PhaseReady
	default:
		return v1alpha1.PhaseProgressing
	}
}

// Worse reports whether v matters more than other.
func (v Verdict) Worse(other Verdict) bool {
	return v.weight() > other.weight()
}

// weight ranks Paused below Progressing, so that a share is Paused, and has no deadline, only when nothing in it is progressing. A
// fault marked Aside counts only once all else is fine.
func (v Verdict) weight() int {
	switch {
	case v.Fine():
		return 0
	case v.Aside:
		return 1
	}
	return 2 + slices.Index([]v1alpha1.Health{v1alpha1.HealthPaused, v1alpha1.HealthProgressing, v1alpha1.HealthDegraded, v1alpha1.HealthFailed}, v.Health)
}

// Blocks reports whether what comes after the object has to wait for it.
func (v Verdict) Blocks() bool {
	return !v.Fine() && !v.Aside
}

// Awaited returns the verdict on something that waits for the object. That is Paused if the object is paused.
func (v Verdict) Awaited(name string) Verdict {
	if v.Health == v1alpha1.HealthPaused {
		return Paused("waiting for %s, which is paused", name)
	}
	return Progressing("waiting for %s", name)
}

// Words returns the verdict's message and, for a healthy object, its note.
func (v Verdict) Words() string {
	if !v.Fine() || v.Note == "" {
		return v.Message
	}
	return strings.TrimSuffix(v.Note+"; "+v.Message, "; ")
}

// Worst returns the verdict that matters most, or the first of several. It needs at least one.
func Worst(verdicts ...Verdict) Verdict {
	return slices.MaxFunc(verdicts, func(a, b Verdict) int { return a.weight() - b.weight() })
}

// About returns the verdict with its subject in the message.
func (v Verdict) About(subject string) Verdict {
	v.Message = subject + ": " + v.Message
	return v
}

func (v Verdict) because(cause Verdict) Verdict {
	v.Health, v.Reason, v.Message = cause.Health, cause.Reason, cause.Message
	return v
}

// Healthy is the verdict on an object that works.
func Healthy() Verdict {
	return Verdict{Health: v1alpha1.HealthHealthy}
}

// Noted is the verdict on an object that works, with something that the user should know.
func Noted(format string, args ...any) Verdict {
	return Verdict{Health: v1alpha1.HealthHealthy, Note: fmt.Sprintf(format, args...)}
}

// Paused is the verdict on an object that will not be ready until somebody resumes it.
func Paused(format string, args ...any) Verdict {
	return Verdict{Health: v1alpha1.HealthPaused, Reason: assignment.ReasonPaused, Message: fmt.Sprintf(format, args...)}
}

// Progressing is the verdict on an object that is on its way.
func Progressing(format string, args ...any) Verdict {
	return Verdict{Health: v1alpha1.HealthProgressing, Message: fmt.Sprintf(format, args...)}
}

// Degraded is the verdict on a fault that may heal by itself. The message leads with the reason.
func Degraded(reason, format string, args ...any) Verdict {
	return Verdict{Health: v1alpha1.HealthDegraded, Reason: reason, Message: reason + ": " + fmt.Sprintf(format, args...)}
}

// Failed is the verdict on a fault that somebody has to mend. The message leads with the reason.
func Failed(reason, format string, args ...any) Verdict {
	verdict := Degraded(reason, format, args...)
	verdict.Health = v1alpha1.HealthFailed
	return verdict
}
