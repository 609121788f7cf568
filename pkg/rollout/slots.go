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
	limit := len(s.clusters)
	if s.MaxConcurrent != nil {
		limit = int(*s.MaxConcurrent)
	}
	busy, busyOnTarget := p.load(s, target)
	for _, c := range p.queue(s, target) {
		if busyOnTarget >= limit || !p.holdsSlot(c) && busy >= limit {
			return
		}
		if !p.holdsSlot(c) {
			busy++
		}
		busyOnTarget++
		p.status.Updating[c.Name] = target
		p.Releases[c.Name] = Release{Revision: target}
	}
}

// load counts a stage's clusters that are updating, and those of them that have the target already. Until a revision
// is good, a cluster that relapses on it counts as updating again.
func (p *pass) load(s *stage, target string) (busy, onTarget int) {
	for _, c := range s.clusters {
		if p.holdsSlot(c) || target != p.State.GoodRevision && p.unwell(c) {
			busy++
			if c.Revision == target {
				onTarget++
			}
		}
	}
	return busy, onTarget
}

// queue orders the clusters that are due for a revision: first those already chosen, so that a step which was cut
// short is repeated, and then those that have the least to lose.
func (p *pass) queue(s *stage, target string) []Cluster {
	due := slices.DeleteFunc(slices.Clone(s.clusters), func(c Cluster) bool {
		return !c.answers() || p.Releases[c.Name].Revision == target
	})
	rank := func(c Cluster) int {
		switch {
		case p.status.Updating[c.Name] == target:
			return 0
		case p.holdsSlot(c):
			return 1
		case c.Health != Healthy:
			return 2
		}
		return 3
	}
	slices.SortStableFunc(due, func(a, b Cluster) int { return rank(a) - rank(b) })
	return due
}
