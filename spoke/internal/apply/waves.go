package apply

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strconv"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/spoke/internal/health"
)

// foundations is the wave of the Namespaces and CRDs that state none. Nothing waits for its health: what needs one of
// them waits for that one alone.
const foundations = math.MinInt

func waveOf(object *Object) int {
	if wave, err := strconv.Atoi(object.GetAnnotations()[v1alpha1.AnnotationWave]); err == nil {
		return wave
	}
	if object.Ref.IsNamespace() || object.Ref.Kind == "CustomResourceDefinition" {
		return foundations
	}
	return 0
}

// EnsureAll ensures objects wave by wave, if the gate's verdict is fine. Within a wave nothing waits for anything's
// health, since a Deployment may need the very Job that comes after it. What has been applied before is repaired in any case.
func (s *Session) EnsureAll(ctx context.Context, objects []*Object, gate health.Verdict) []Outcome {
	waves := map[*Object]int{}
	for _, object := range objects {
		waves[object] = waveOf(object)
	}
	objects = slices.Clone(objects)
	slices.SortStableFunc(objects, func(a, b *Object) int {
		return cmp.Or(cmp.Compare(waves[a], waves[b]), rank(a.Ref)-rank(b.Ref))
	})

	var outcomes []Outcome
	for len(objects) > 0 {
		wave, end := waves[objects[0]], len(objects)
		if next := slices.IndexFunc(objects, func(o *Object) bool { return waves[o] != wave }); next >= 0 {
			end = next
		}
		if gate.Fine() {
			s.Admit(objects[:end]...)
		}
		first := len(outcomes)
		for _, object := range objects[:end] {
			outcomes = append(outcomes, s.Deliver(ctx, object, gate))
		}
		if worst := Worst(outcomes[first:]); worst.Blocks() && gate.Fine() && wave != foundations {
			gate = worst.Awaited("wave " + strconv.Itoa(wave))
		}
		objects = objects[end:]
	}
	return outcomes
}
