//go:build kind

package kind_test

import (
	"testing"

	"nave.dev/nave/e2e/internal/tutorial"
)

// This fleet is what the tutorial's first step makes and its last removes. The package release runs those two.
func TestTheTutorialRunsWithRealPods(t *testing.T) {
	steps := tutorial.Read(t, "../../docs/tutorial.md")
	steps[1:len(steps)-1].RunOn(t, &fleet)
}
