//go:build sabotage

package soak_test

import (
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
		// The cluster stays in its stage, or the rollout would end without it, and the check of stages might fail first. The
		// removal stands until it is finished, or the first heartbeat would have it taken back before the agent has read it.
		{"pkg/decide/order.go", "if order.Payload == nil {",
			`removing := slot.stored != nil && !slot.stored.Runs() && slot.stored.Phase() != v1alpha1.PhaseFinished
			if order.Payload == nil || !slot.cluster.Ready || removing {`},
		{"pkg/decide/order.go", "case share.Active || (busy && cluster.Ready):", "case (share.Active || busy) && cluster.Ready:"},
	}},
	{"a report on the last order counts for the next", referee.Readiness, []edit{
		{"pkg/decide/decide.go", "if s.changed || !s.stored.Runs() {", "if !s.stored.Runs() {"},
	}},
	{"a claimed worker counts as idle", referee.Claims, []edit{
		{"spoke/internal/workers/worker.go", "return !w.claimed() && !w.going() && w.ready()", "return !w.going() && w.ready()"},
	}},
	{"a restarted agent forgets its Jobs", referee.Jobs, []edit{
		{"spoke/internal/apply/memory.go", "if object != nil {", "if object != nil {\nobject.Job = nil"},
	}},
	{"a restarted agent forgets its steps", referee.Steps, []edit{
		{"spoke/internal/apply/memory.go", "= stored.StartedJobs, stored.Notes", "= stored.StartedJobs, nil"},
	}},
	{"an approval counts for any revision", referee.Stages, []edit{
		{"pkg/decide/rollout/annotations.go", "approved == revision && named == stage && !slices.Contains(spent, string(d))", `approved != "" && named == stage`},
	}},
	{"a stage does not wait for the one before", referee.Stages, []edit{
		{"pkg/decide/rollout/advance.go", "p.hold(s, blocker)\n\t\t\tcontinue", "p.hold(s, blocker)"},
	}},
	{"a deleted pool leaves its workers", referee.Convergence, []edit{
		{"spoke/internal/workers/pool.go", "if !w.claimed() && err == nil {", "if w.going() && err == nil {"},
	}},
	{"the hub writes every status every second", referee.Silence, []edit{
		{"hub/internal/writeback/object.go", "reflect.DeepEqual(status, statusOf(o.Stored.Object))", "reflect.DeepEqual(status, nil)"},
		{"hub/internal/dispatch/resource.go", "if err := t.commit(ctx, outcome); err != nil {", "t.recheckAfter(1e9)\nif err := t.commit(ctx, outcome); err != nil {"},
	}},
	{"a failed reconciliation leaks a goroutine", referee.Growth, []edit{
		{"hub/internal/dispatch/reconciler.go", "result, err := t.Finish(ctx, t.reconcile(ctx, kind))",
			"err = t.reconcile(ctx, kind)\nif err != nil { go time.Sleep(time.Hour) }\nresult, err := t.Finish(ctx, err)"},
	}},
	{"each reconciliation leaks 4 KiB", referee.Growth, []edit{
		{"hub/internal/dispatch/memo.go", "return m.byID[id]", "leaked = append(leaked, make([]byte, 4<<10))\nreturn m.byID[id]"},
		{"hub/internal/dispatch/memo.go", "func newMemos(", "var leaked [][]byte\nfunc newMemos("},
	}},
}
