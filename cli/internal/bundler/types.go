package bundler

import (
	"nave.dev/nave/cli/internal/typecheck"
	"nave.dev/nave/pkg/manifest"
	"nave.dev/nave/pkg/variables"
)

// checkTypes refuses what every cluster would refuse, and warns of what an older cluster might refuse.
func (b *build) checkTypes(objects []manifest.Object) error {
	var problems manifest.Problems
	for _, object := range objects {
		sample, err := variables.Expander{Lenient: true}.Object(object.Unstructured)
		if err != nil {
			problems.Add(object.Errorf("%w", err))
			continue
		}
		found := typecheck.Inspect(sample)
		for _, fault := range found.Faults {
			problems.Add(object.Errorf("%s", fault))
		}
		for _, warning := range found.Warnings {
			b.warnings = append(b.warnings, object.Describe()+": "+warning)
		}
	}
	return problems.Err()
}
