package bundler

import (
	"nave.dev/nave/cli/internal/typecheck"
	"nave.dev/nave/pkg/manifest"
)

// checkTypes refuses what every cluster would refuse, and warns of what an older cluster might refuse.
func (b *build) checkTypes(objects []manifest.Object) error {
	var problems manifest.Problems
	for _, object := range objects {
		found := typecheck.Inspect(object.Unstructured)
		for _, fault := range found.Faults {
			problems.Add(object.Errorf("%s", fault))
		}
		for _, warning := range found.Warnings {
			b.warnings = append(b.warnings, object.Describe()+": "+warning)
		}
	}
	return problems.Err()
}
