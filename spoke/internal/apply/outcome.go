package apply

import (
	"slices"
	"strings"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/catalog"
	"nave.dev/nave/pkg/podspec"
	"nave.dev/nave/pkg/text"
	"nave.dev/nave/spoke/internal/health"
)

// Outcome is what became of one object.
type Outcome struct {
	*Object
	Result
}

// Verdict returns the verdict with the object's name.
func (o Outcome) Verdict() health.Verdict {
	return o.About(o.Ref.String())
}

// Worst returns the verdict that matters most, or the first of several.
func Worst(outcomes []Outcome) health.Verdict {
	worst := health.Healthy()
	for _, outcome := range outcomes {
		if outcome.Worse(worst) {
			worst = outcome.Verdict()
		}
	}
	return worst
}

// Notes makes one message of the objects' first few notes, each with its object's name, and counts the rest.
func Notes(outcomes []Outcome) string {
	const few = 3
	var notes []string
	for _, outcome := range outcomes {
		if outcome.Note != "" {
			notes = append(notes, outcome.Ref.String()+": "+outcome.Note)
		}
	}
	if len(notes) > few {
		notes = append(notes[:few], "and notes on "+text.Count(len(notes)-few, "more object"))
	}
	return text.Clip(strings.Join(notes, "; "), text.MaxMessage)
}

// MayBeReplacing reports whether an object that could not be applied may be the successor of a stale one, which then has to stay.
func MayBeReplacing(outcomes []Outcome, stale assignment.Ref) bool {
	return slices.ContainsFunc(outcomes, func(o Outcome) bool { return !o.Applied && o.Ref.Group == stale.Group && o.Ref.Kind == stale.Kind })
}

// IsConfig reports whether an object is one that pods take configuration from.
func IsConfig(ref assignment.Ref) bool {
	return ref.Group == "" && (ref.Kind == podspec.ConfigMap || ref.Kind == podspec.Secret)
}

// Serving reports whether every workload that should have pods has one that is available, and whether there is any such
// workload.
func Serving(outcomes []Outcome) (serving, hasWorkloads bool) {
	serving = true
	for _, outcome := range outcomes {
		if outcome.Ref.Group == "apps" && (outcome.Replicas.Wanted > 0 || !outcome.Fine()) {
			serving, hasWorkloads = serving && outcome.Replicas.Serving > 0, true
		}
	}
	return serving && hasWorkloads, hasWorkloads
}

// Unverified names the first object that may hold data and whose health cannot be read, if there is one.
func Unverified(outcomes []Outcome) string {
	for _, outcome := range outcomes {
		if outcome.Health == v1alpha1.HealthUnchecked && catalog.MayHoldData(outcome.Unstructured) {
			return text.Clip(outcome.Ref.String(), assignment.MaxObjectName)
		}
	}
	return ""
}
