package placement

import (
	"slices"

	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/placement/internal/room"
)

// unit is a parsed Unit.
type unit struct {
	assignment.Unit
	index   int // in the demand, and in each site's slots
	pod     room.Pod
	steps   []room.Pod // in the order of Steps
	divided bool
	needs   []*unit // the dependencies that restrict it

	// everywhere says that the unit runs on every chosen cluster, wherever the divided ones go.
	everywhere bool

	// spills says that replicas which stay unschedulable may try another cluster.
	spills bool
}

// orderUnits returns the units in the order in which they are placed: each after what it depends on, and otherwise
// whole units first, since divided ones can make do with the room that is left.
func orderUnits(demand []assignment.Unit, divides bool) []*unit {
	byName := make(map[string]*unit, len(demand))
	all := make([]*unit, len(demand))
	for i, u := range demand {
		u.Replicas = max(u.Replicas, 0)
		all[i] = &unit{Unit: u, index: i, pod: parsePod(u.Pod), divided: divides && u.Divisible}
		for _, step := range u.Steps {
			all[i].steps = append(all[i].steps, parsePod(step.Pod))
		}
		byName[u.Name] = all[i]
	}
	ordered := make([]*unit, 0, len(all))
	visited := make([]bool, len(all))
	var visit func(*unit)
	visit = func(u *unit) {
		if visited[u.index] {
			return
		}
		visited[u.index] = true
		for _, name := range u.DependsOn {
			if dep := byName[name]; dep != nil && dep.Replicas > 0 {
				if visit(dep); slices.Contains(ordered, dep) {
					u.needs = append(u.needs, dep)
				}
			}
		}
		u.everywhere = !u.divided && !slices.ContainsFunc(u.needs, func(dep *unit) bool { return !dep.everywhere })
		ordered = append(ordered, u)
	}
	for _, u := range all {
		if !u.divided {
			visit(u)
		}
	}
	for _, u := range all {
		visit(u)
	}
	return ordered
}
