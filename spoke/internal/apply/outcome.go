package apply

import (
	"slices"

	"nave.dev/nave/internal/podspec"
	"nave.dev/nave/internal/wire"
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

// MayBeReplacing reports whether an object that failed to go out may be the successor of one that is no longer
// declared, which then has to stay.
func MayBeReplacing(outcomes []Outcome, stale wire.Ref) bool {
	return slices.ContainsFunc(outcomes, func(o Outcome) bool { return !o.Applied && o.Ref.Group == stale.Group && o.Ref.Kind == stale.Kind })
}

// IsConfig reports whether an object is one that pods take configuration from.
func IsConfig(ref wire.Ref) bool {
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
