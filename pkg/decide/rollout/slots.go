package rollout

import (
	"slices"
)

// A cluster holds a slot from when it is chosen for an update until it is seen healthy. Slots are stored because the
// clusters alone cannot tell one that fell silent in mid-update from one that had finished, nor show a release that
// was decided and not yet written.

func (p *pass) limited() bool {
	return slices.ContainsFunc(p.stages, func(s *stage) bool { return s.MaxConcurrent != nil })
}

func (p *pass) holdsSlot(c Cluster) bool {
	_, holds := p.status.Updating[c.Name]
	return holds
}

// freeSlots takes the slots from clusters that are gone, have arrived, or are healthy and no longer due to move.
func (p *pass) freeSlots(target string) {
	held := map[string]string{}
	for _, c := range p.in.Clusters {
		to, holds := p.status.Updating[c.Name]
		if holds && (c.Health != Healthy || to == target && c.Revision != target) {
			held[c.Name] = to
		}
	}
	p.status.Updating = held
}

// fillSlots releases a revision to as many of a stage's clusters as maxConcurrent allows.
func (p *pass) fillSlots(s *stage, target string) {
	if p.paused() {
		return
	}
	var due []Cluster
	busy := 0
	for _, c := range s.clusters {
		switch {
		case c.answers() && p.Releases[c.Name].Revision != target:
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
		p.Releases[c.Name] = Release{Revision: target}
	}
}

// rank orders the clusters that are due for a revision. Those that hold a slot come first, so that no other starts
// while they are updating and a step that was cut short is repeated. Then come those with the least to lose.
func (p *pass) rank(c Cluster) int {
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
