package local

import (
	"slices"
	"strings"
	"sync"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/spoke/internal/health"
)

// Board holds the latest report on each share. Reports can be recomputed, so they are in memory only.
type Board struct {
	mu      sync.Mutex
	reports map[string]v1alpha1.AssignmentStatus
	// awaits holds what each share depends on.
	awaits   map[v1alpha1.ResourceID][]v1alpha1.ResourceID
	listener func(name string)
}

func newBoard() *Board {
	return &Board{reports: map[string]v1alpha1.AssignmentStatus{}, awaits: map[v1alpha1.ResourceID][]v1alpha1.ResourceID{}}
}

// Listen makes listener, which must not block, the one to hear the name of each Assignment with a new report.
func (b *Board) Listen(listener func(name string)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.listener = listener
}

// Report returns the latest report on an Assignment, which is empty if there is none yet.
func (b *Board) Report(name string) v1alpha1.AssignmentStatus {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.reports[name]
}

// post stores a report, and returns the names of the shares that depend on this one if its phase has changed.
func (b *Board) post(name string, report v1alpha1.AssignmentStatus) (dependents []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	before := b.reports[name]
	if report.Drift == nil {
		report.Drift = before.Drift
	}
	// The hub may not have heard of the earlier ones yet.
	report.Warnings = slices.Concat(before.Warnings, report.Warnings)
	report.Warnings = report.Warnings[max(len(report.Warnings)-assignment.MaxWarnings, 0):]
	b.reports[name] = report
	if b.listener != nil {
		b.listener(name)
	}
	if before.Phase == report.Phase && before.Reason == report.Reason && before.Sequence == report.Sequence {
		return nil
	}
	for dependent, awaited := range b.awaits {
		if slices.ContainsFunc(awaited, func(id v1alpha1.ResourceID) bool { return names.Assignment(id) == name }) {
			dependents = append(dependents, names.Assignment(dependent))
		}
	}
	return dependents
}

func (b *Board) erase(name string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.reports, name)
}

// await records what a share depends on, and judges that. sequenceOf returns zero for a resource that is not here.
func (b *Board) await(dependent v1alpha1.ResourceID, awaited []v1alpha1.ResourceID, sequenceOf func(name string) int64) health.Verdict {
	b.mu.Lock()
	defer b.mu.Unlock()
	if delete(b.awaits, dependent); len(awaited) > 0 {
		b.awaits[dependent] = awaited
	}
	if cycle := b.pathTo(dependent, dependent, map[v1alpha1.ResourceID]bool{}); cycle != nil {
		return health.Failed("DependencyCycle", "dependsOn has a cycle: %s -> %s", dependent.Name, strings.Join(cycle, " -> "))
	}
	for _, id := range awaited {
		name := names.Assignment(id)
		report, sequence := b.reports[name], sequenceOf(name)
		switch {
		case sequence == 0:
			return health.Progressing("waiting for %s %s, which is not placed on this cluster", id.Kind, id.Name)
		case report.Sequence == sequence && report.Reason == health.ReasonNoScaleTarget:
			// All else in it is healthy, and the dependent may bring the very target that its autoscaler lacks.
		case report.Sequence == sequence && report.Reason == assignment.ReasonPaused:
			return health.Paused("waiting for %s %s, which is paused", id.Kind, id.Name)
		case report.Sequence != sequence || report.Phase != v1alpha1.PhaseReady:
			return health.Progressing("waiting for %s %s to be ready", id.Kind, id.Name)
		}
	}
	return health.Healthy()
}

// pathTo returns the names along dependencies from one resource to another, or nil.
func (b *Board) pathTo(from, to v1alpha1.ResourceID, visited map[v1alpha1.ResourceID]bool) []string {
	for _, next := range b.awaits[from] {
		if next == to {
			return []string{to.Name}
		}
		if visited[next] {
			continue
		}
		visited[next] = true
		if rest := b.pathTo(next, to, visited); rest != nil {
			return append([]string{next.Name}, rest...)
		}
	}
	return nil
}
