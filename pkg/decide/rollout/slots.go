package rollout

import (
	"maps"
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

// freeSlots frees the slots of clusters that are gone, are healthy on the target, are healthy and no longer need to move, or
// have been closed to the target before they got it.
func (p *planner) freeSlots(target string) {
	held := map[string]string{}
	for _, c := range p.in.Clusters {
		to, holds := p.status.Updating[c.Name]
		unsent := to == target && (c.Revision != target || c.Stale)
		if unsent && p.whyNot(c, c.update(to)) != "" && (c.Revision != to || c.Health == Healthy) {
			continue
		}
		if holds && (c.Health != Healthy || unsent) && (p.fit(c, to) || c.Revision == to) {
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
	inTurn := !slices.ContainsFunc(s.clusters, func(c Cluster) bool { return c.Stale }) || p.busyBefore(s) == ""
	for _, c := range s.clusters {
		wanted := c.Health != Unknown && p.fit(c, target) && p.lacks(c, target) && (inTurn || p.Targets[c.Name].Revision != target)
		switch {
		case wanted && p.admits(c, c.update(target)):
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
		p.offer(c, c.update(target))
	}
}

// busyBefore names the clusters of earlier stages that a stage's changed inputs wait for: they have changed inputs too, or are
// in mid-update.
func (p *planner) busyBefore(s *stage) string {
	var earlier []Cluster
	for _, before := range p.stages[:slices.Index(p.stages, s)] {
		earlier = append(earlier, before.clusters...)
	}
	return named(earlier, func(c Cluster) bool { return p.holdsSlot(c) || (c.Stale && c.answers()) })
}

// keepSlots drops the slots that no later step needs. Without a maxConcurrent, those are all but the slots of changed inputs
// that a later stage may wait for.
func (p *planner) keepSlots() {
	if !p.limited() {
		var stored map[string]string
		if p.in.State.Rollout != nil {
			stored = p.in.State.Rollout.Updating
		}
		maps.DeleteFunc(p.status.Updating, func(name, to string) bool {
			return len(p.stages) == 1 || (!p.Targets[name].Refresh && stored[name] != to)
		})
	}
	if len(p.status.Updating) == 0 {
		p.status.Updating = nil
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
