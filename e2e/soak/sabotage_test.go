//go:build sabotage

package soak_test

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/e2e/soak/internal/referee"
)

// edit replaces the one place in a source file that has a text.
type edit struct{ file, text, with string }

// sabotages are bugs that somebody might write, each with the check that has to find it.
var sabotages = []struct {
	name  string
	check referee.Check
	edits []edit
}{
	{"a silent cluster loses its share", referee.Deletion, []edit{
		{"internal/decide/decide.go", "share := decision.Shares[name]; share.Active {", "share := decision.Shares[name]; share.Active && clusterNamed(p.Clusters, name).Ready {"},
		{"internal/decide/order.go", "case share.Active || (busy && cluster.Ready):", "case (share.Active || busy) && cluster.Ready:"},
	}},
	{"a report on the last order counts for the next", referee.Readiness, []edit{
		{"internal/decide/decide.go", "if s.changed || !s.stored.Runs() {", "if !s.stored.Runs() {"},
	}},
	{"a claimed worker counts as idle", referee.Claims, []edit{
		{"spoke/internal/workers/worker.go", "return !w.claimed() && !w.going() && w.ready()", "return !w.going() && w.ready()"},
	}},
	{"a restarted agent forgets its Jobs", referee.Jobs, []edit{
		{"spoke/internal/apply/ledger.go", "memory.entries[entry.Ref] = entry", "memory.entries[entry.Ref], entry.Job = entry, nil"},
	}},
	{"a restarted agent forgets its steps", referee.Steps, []edit{
		{"spoke/internal/apply/ledger.go", "= stored.StartedJobs, stored.Notes", "= stored.StartedJobs, nil"},
	}},
	{"an approval counts for any revision", referee.Stages, []edit{
		{"pkg/rollout/annotations.go", "revision == p.in.Revision && named == stage && !p.spent(d)", `revision != "" && named == stage`},
	}},
	{"a stage does not wait for the one before", referee.Stages, []edit{
		{"pkg/rollout/advance.go", "p.hold(s, blocker)\n\t\t\tcontinue", "p.hold(s, blocker)"},
	}},
	{"a deleted pool leaves its workers", referee.Convergence, []edit{
		{"spoke/internal/workers/pool.go", "if !w.claimed() && err == nil {", "if w.going() && err == nil {"},
	}},
	{"the hub writes every status every second", referee.Silence, []edit{
		{"hub/internal/dispatch/status.go", `if reflect.DeepEqual(decided["status"], p.object.Object["status"]) {`,
			`if p.recheckAfter(time.Second); reflect.DeepEqual(decided["status"], nil) {`},
	}},
	{"a failed pass leaks a goroutine", referee.Growth, []edit{
		{"hub/internal/dispatch/reconciler.go", "if errors.Is(err, errOutdated) {", "if err != nil { go time.Sleep(time.Hour) }\nif errors.Is(err, errOutdated) {"},
	}},
	{"each pass leaks 4 KiB", referee.Growth, []edit{
		{"hub/internal/dispatch/memo.go", "opened := m.byID[id]", "opened := m.byID[id]\nleaked = append(leaked, make([]byte, 4<<10))"},
		{"hub/internal/dispatch/memo.go", "func newMemos()", "var leaked [][]byte\nfunc newMemos()"},
	}},
}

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
	root, err := filepath.Abs("../..")
	rig.Must(t, err)
	dir, overlay := t.TempDir(), struct{ Replace map[string]string }{map[string]string{}}
	for _, e := range edits {
		original := filepath.Join(root, e.file)
		source, err := os.ReadFile(original)
		if earlier := overlay.Replace[original]; earlier != "" {
			source, err = os.ReadFile(earlier)
		}
		count := strings.Count(string(source), e.text)
		rig.Must(t, err, rig.Expect(count == 1, "%s has %q %d times, and not once; fit the sabotage to the code", e.file, e.text, count))
		overlay.Replace[original] = filepath.Join(dir, strings.ReplaceAll(e.file, "/", "_"))
		rig.Must(t, os.WriteFile(overlay.Replace[original], []byte(strings.Replace(string(source), e.text, e.with, 1)), 0o600))
	}
	encoded, err := json.Marshal(overlay)
	list, binary := filepath.Join(dir, "overlay.json"), filepath.Join(dir, "nave")
	rig.Must(t, err, os.WriteFile(list, encoded, 0o600))
	if out, err := exec.CommandContext(t.Context(), "go", "build", "-overlay", list, "-o", binary, root).CombinedOutput(); err != nil {
		t.Fatalf("build with the sabotage: %v\n%s", err, out)
	}
	return binary
}
