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

// reports holds the latest report on each share. Reports can be recomputed, so they are in memory only.
type reports struct {
	mu     sync.Mutex
	latest map[string]v1alpha1.AssignmentStatus
	// awaits holds what each share depends on.
	awaits   map[v1alpha1.ResourceID][]v1alpha1.ResourceID
	listener func(name string)
}

// Listen sets the function that is called with the name of each Assignment that has a new report, or whose offered order is
// no longer Storing. It must not block.
func (r *reports) Listen(listener func(name string)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.listener = listener
}

func (r *reports) tell(name string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.listener != nil {
		r.listener(name)
	}
}

// Report returns the latest report on an Assignment, which is empty if there is none yet.
func (r *reports) Report(name string) v1alpha1.AssignmentStatus {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.latest[name]
}

// post stores a report, and returns the names of the shares that depend on this one if its phase has changed.
func (r *reports) post(name string, report v1alpha1.AssignmentStatus) []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	before := r.latest[name]
	if report.Drift == nil {
		report.Drift = before.Drift
	}
	// The earlier warnings may not have reached the hub yet.
	report.Warnings = slices.Concat(before.Warnings, report.Warnings)
	report.Warnings = report.Warnings[max(len(report.Warnings)-assignment.MaxWarnings, 0):]
	r.latest[name] = report
	if r.listener != nil {
		r.listener(name)
	}
	if before.Phase == report.Phase && before.Reason == report.Reason && before.Sequence == report.Sequence {
		return nil
	}
	return r.awaiting(name)
}

// dependents returns the names of the shares that depend on one.
func (r *reports) dependents(name string) []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.awaiting(name)
}

// awaiting is dependents for a caller that holds the lock.
func (r *reports) awaiting(name string) (dependents []string) {
	for dependent, awaited := range r.awaits {
		if slices.ContainsFunc(awaited, func(id v1alpha1.ResourceID) bool { return names.Assignment(id) == name }) {
			dependents = append(dependents, names.Assignment(dependent))
		}
	}
	return dependents
}

func (r *reports) erase(name string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.latest, name)
}

// await remembers what a share depends on, and returns a healthy verdict if all of that is ready. sequenceOf returns zero for a
// resource that does not run on this cluster.
func (r *reports) await(dependent v1alpha1.ResourceID, awaited []v1alpha1.ResourceID, sequenceOf func(name string) int64) health.Verdict {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.awaits, dependent)
	if len(awaited) > 0 {
		r.awaits[dependent] = awaited
	}
	if cycle := r.pathTo(dependent, dependent, map[v1alpha1.ResourceID]bool{}); cycle != nil {
		return health.Failed("DependencyCycle", "dependsOn has a cycle: %s -> %s", dependent.Name, strings.Join(cycle, " -> "))
	}
	for _, id := range awaited {
		name := names.Assignment(id)
		report, sequence := r.latest[name], sequenceOf(name)
		switch {
		case sequence == 0:
			return health.Progressing("waiting for %s %s, which is not placed on this cluster", id.Kind, id.Name)
		case report.Sequence == sequence && report.Reason == health.ReasonNoScaleTarget:
			// The dependency is healthy but for an autoscaler, whose missing target may be in the dependent.
		case report.Sequence == sequence && report.Reason == assignment.ReasonPaused:
			return health.Paused("waiting for %s %s, which is paused", id.Kind, id.Name)
		case report.Sequence != sequence || report.Phase != v1alpha1.PhaseReady:
			return health.Progressing("waiting for %s %s to be ready", id.Kind, id.Name)
		}
	}
	return health.Healthy()
}

// pathTo returns the names along dependencies from one resource to another, or nil.
func (r *reports) pathTo(from, to v1alpha1.ResourceID, searched map[v1alpha1.ResourceID]bool) []string {
	for _, next := range r.awaits[from] {
		if next == to {
			return []string{to.Name}
		}
		if searched[next] {
			continue
		}
		searched[next] = true
		if rest := r.pathTo(next, to, searched); rest != nil {
			return append([]string{next.Name}, rest...)
		}
	}
	return nil
}
