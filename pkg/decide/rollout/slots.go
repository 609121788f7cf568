package rollout

import (
	"slices"
)

// A stage has maxConcurrent slots. A cluster holds a slot from when it is chosen for an update until it is seen healthy. The
// slots are stored in status.rollout.updating, for two reasons. A cluster that went silent in mid-update looks the same as a
// cluster that went silent after it. And an update may have been decided but not yet written to the Assignment.

func (p *planner) limited() bool {
	return slices.ContainsFunc(p.stages, func(s *stage) bool { return s.MaxConcurrent != nil })
}

func (p *planner) holdsSlot(c Cluster) bool {
	_, holds := p.status.Updating[c.Name]
	return holds
}

// freeSlots frees the slots of clusters that are gone, are healthy on the target, or are healthy and no longer need to move.
func (p *planner) freeSlots(target string) {
	held := map[string]string{}
	for _, c := range p.in.Clusters {
		to, holds := p.status.Updating[c.Name]
		if holds && (c.Health != Healthy || to == target && c.Revision != target) {
			held[c.Name] = to
		}
	}
	p.status.Updating = held
}

// fillSlots sends a revision to as many of a stage's clusters as maxConcurrent allows.
func (p *planner) fillSlots(s *stage, target string) {
	if p.paused() {
		return
	}
	var due []Cluster
	busy := 0
	for _, c := range s.clusters {
		switch {
		case c.answers() && p.Targets[c.Name].Revision != target:
			due = append(due, c)
		case p.holdsSlot(c), target != p.State.GoodRevision && p.suspect(c): // Until a revision is good, a relapse or a silence counts.
			busy++
		}
	}
	if s.MaxConcurrent != nil {
		slices.SortStableFunc(due, func(a, b Cluster) int { return p.rank(a) - p.rank(b) })
		due = due[:min(len(due), max(int(*s.MaxConcurrent)-busy, 0))]
	}
	for _, c := range due {
		p.status.Updating[c.Name] = target
		p.Targets[c.Name] = Target{Revision: target}
	}
}

// rank says which of the clusters that need a revision get it first. Clusters that hold a slot come first, so that an
// interrupted step is repeated and no other cluster starts meanwhile. Unhealthy clusters come next, having the least to
// lose.
func (p *planner) rank(c Cluster) int {
	switch {
	case p.holdsSlot(c) && c.Health != Healthy && c.Revision != "":
		return 0
	case p.holdsSlot(c):
		return 1
	case c.Health != Healthy:
		return 2
	}
	return 3
}
