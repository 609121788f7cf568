//go:build sabotage

package soak_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/e2e/soak/internal/referee"
)

// root is the module's folder.
const root = "../.."

// This is `make check-sabotage`. It compiles only the packages that a sabotage edits, so it takes seconds.
func TestEachSabotageFitsTheCode(t *testing.T) {
	for _, sabotage := range sabotages {
		t.Run(sabotage.name, func(t *testing.T) {
			t.Parallel()
			var packages []string
			for _, e := range sabotage.edits {
				packages = append(packages, filepath.Join(root, filepath.Dir(e.file)))
			}
			buildWith(t, sabotage.edits, packages...)
		})
	}
}

func TestEachSabotageIsFoundByItsCheck(t *testing.T) {
	for _, sabotage := range sabotages {
		t.Run(sabotage.name, func(t *testing.T) {
			t.Parallel()
			nave := filepath.Join(t.TempDir(), "nave")
			buildWith(t, sabotage.edits, "-o", nave, root)
			p := plan{nave: nave, seed: 1, spokes: 2, faults: 300, quiet: *quiet, patience: 2 * time.Minute, doomed: true}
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

// buildWith runs `go build` with edits that the compiler alone sees.
func buildWith(t *testing.T, edits []edit, args ...string) {
	t.Helper()
	dir, overlay := t.TempDir(), struct{ Replace map[string]string }{map[string]string{}}
	for path, source := range edited(t, edits) {
		overlay.Replace[path] = filepath.Join(dir, strconv.Itoa(len(overlay.Replace))+".go")
		rig.Must(t, os.WriteFile(overlay.Replace[path], []byte(source), 0o600))
	}
	encoded, err := json.Marshal(overlay)
	list := filepath.Join(dir, "overlay.json")
	rig.Must(t, err, os.WriteFile(list, encoded, 0o600))
	if out, err := exec.CommandContext(t.Context(), "go", append([]string{"build", "-overlay", list}, args...)...).CombinedOutput(); err != nil {
		t.Fatalf("build with the sabotage: %v\n%s", err, out)
	}
}

// edited returns what the edits make of their files, by absolute path.
func edited(t *testing.T, edits []edit) map[string]string {
	t.Helper()
	sources := map[string]string{}
	for _, e := range edits {
		path, err := filepath.Abs(filepath.Join(root, e.file))
		rig.Must(t, err)
		original, err := os.ReadFile(path)
		source := cmp.Or(sources[path], string(original))
		count := strings.Count(source, e.text)
		rig.Must(t, err, rig.Expect(count == 1, "%s has %q %d times, and not once; fit the sabotage to the code", e.file, e.text, count))
		sources[path] = strings.Replace(source, e.text, e.with, 1)
	}
	return sources
}
