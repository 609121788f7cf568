package bundle

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strconv"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/internal/podspec"
	"nave.dev/nave/internal/wire"
	"nave.dev/nave/spoke/internal/apply"
	"nave.dev/nave/spoke/internal/health"
)

// foundations is the wave of the Namespaces and CRDs that state none. Nothing waits for its health: what needs one of
// them waits for that one alone.
const foundations = math.MinInt

// Outcome is what became of one object.
type Outcome struct {
	*apply.Object
	apply.Result
}

// Verdict returns the verdict with the object's name.
func (o Outcome) Verdict() health.Verdict {
	return o.About(o.Ref.String())
}

func waveOf(object *apply.Object) int {
	if wave, err := strconv.Atoi(object.GetAnnotations()[v1alpha1.AnnotationWave]); err == nil {
		return wave
	}
	if object.Ref.Kind == "Namespace" || object.Ref.Kind == "CustomResourceDefinition" {
		return foundations
	}
	return 0
}

// Apply ensures objects wave by wave, if the gate's verdict is fine. Within a wave nothing waits for anything's health,
// since a Deployment may need the very Job that comes after it. What has been applied before is repaired in any case.
func Apply(ctx context.Context, session *apply.Session, objects []*apply.Object, gate health.Verdict) []Outcome {
	waves := map[*apply.Object]int{}
	for _, object := range objects {
		waves[object] = waveOf(object)
	}
	objects = slices.Clone(objects)
	slices.SortStableFunc(objects, func(a, b *apply.Object) int {
		return cmp.Or(cmp.Compare(waves[a], waves[b]), apply.Rank(a.Ref)-apply.Rank(b.Ref))
	})

	var outcomes []Outcome
	for len(objects) > 0 {
		wave, end := waves[objects[0]], len(objects)
		if next := slices.IndexFunc(objects, func(o *apply.Object) bool { return waves[o] != wave }); next >= 0 {
			end = next
		}
		if gate.Fine() {
			session.Admit(objects[:end]...)
		}
		nextGate := gate
		for _, object := range objects[:end] {
			outcome := Outcome{Object: object, Result: session.Ensure(ctx, object, gate)}
			if outcomes = append(outcomes, outcome); !outcome.Fine() && nextGate.Fine() && wave != foundations {
				nextGate = health.Progressing("waiting for wave %d", wave)
			}
		}
		objects, gate = objects[end:], nextGate
	}
	return outcomes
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
