//go:build sabotage

package soak_test

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/e2e/soak/internal/referee"
)

func TestEachSabotageIsFoundByItsCheck(t *testing.T) {
	for _, sabotage := range sabotages {
		t.Run(sabotage.name, func(t *testing.T) {
			p := plan{nave: buildWith(t, sabotage.edits), seed: 1, spokes: 2, faults: 300, quiet: *quiet, patience: 2 * time.Minute, doomed: true}
			// The first violation ends a soak, and these checks come only after its faults.
			if !slices.Contains(referee.Continuous, sabotage.check) {
				p.faults, p.patience = *faults, time.Minute
			}
			if sabotage.check == referee.Growth {
				p.gentle = 80
			}
			err := p.run(t)
			if violation, found := errors.AsType[*referee.Violation](err); !found || violation.Check != sabotage.check {
				t.Fatalf("want the check %q to fail, got: %v", sabotage.check, err)
			}
			t.Log(err)
		})
	}
}

// buildWith builds a nave with edits that the compiler alone sees.
func buildWith(t *testing.T, edits []edit) (binary string) {
	t.Helper()
	dir, overlay := t.TempDir(), struct{ Replace map[string]string }{map[string]string{}}
	for path, source := range edited(t, edits) {
		overlay.Replace[path] = filepath.Join(dir, strconv.Itoa(len(overlay.Replace))+".go")
		rig.Must(t, os.WriteFile(overlay.Replace[path], []byte(source), 0o600))
	}
	encoded, err := json.Marshal(overlay)
	list, binary := filepath.Join(dir, "overlay.json"), filepath.Join(dir, "nave")
	rig.Must(t, err, os.WriteFile(list, encoded, 0o600))
	if out, err := exec.CommandContext(t.Context(), "go", "build", "-overlay", list, "-o", binary, root).CombinedOutput(); err != nil {
		t.Fatalf("build with the sabotage: %v\n%s", err, out)
	}
	return binary
}
