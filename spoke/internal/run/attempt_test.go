package run

import (
	"strings"
	"testing"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/spoke/internal/apply"
	"nave.dev/nave/spoke/internal/local"
)

// Spokes have pods of these names. If the test fails, mend the code and not the names.
func TestAnUpgradeChangesTheNameOfNoStepsPod(t *testing.T) {
	for run, want := range map[string]string{
		"nightly":               "nightly-build-13f87466",
		strings.Repeat("n", 63): strings.Repeat("n", 54) + "-295febe8",
	} {
		d := &driver{work: local.Work{Syncer: &apply.Syncer{Owner: v1alpha1.ResourceID{Name: run}}}}
		if got := d.podName(&step{StepNotes: &assignment.StepNotes{StepStatus: v1alpha1.StepStatus{Name: "build", Attempts: 2}}}); got != want {
			t.Errorf("want %s, got %s", want, got)
		}
	}
}
