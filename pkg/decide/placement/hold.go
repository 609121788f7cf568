package placement

import (
	"cmp"
	"slices"
)

// hold sets each cell's Replicas: its target, plus the replicas that must keep running until their replacements are ready.
func (p *plan) hold() {
	for _, u := range p.units {
		for _, s := range p.sites {
			s.cell(u).Replicas = s.cell(u).Target
		}
		if u.divided {
			p.holdReplicas(u)
		}
		if u.divided && p.frozen != nil {
			p.haltMoves(u)
		}
	}
	if p.count > 0 && !p.divided {
		p.holdCountedCopies()
	} else {
		p.holdCopies()
	}
	for _, s := range p.sites {
		p.keepWholeUnits(s)
		p.keepDependencies(s)
		p.keepTogether(s)
	}
	p.holdForCallers()
	for _, u := range p.units {
		p.markArrivals(u)
	}
}

// holdReplicas keeps one old replica of a divided unit for each replica that is not yet ready where it belongs.
func (p *plan) holdReplicas(u *unit) {
	lacking, moving := u.Replicas, false
	for _, s := range p.sites {
		c := s.cell(u)
		// A cluster that just shrank from 4 to 1 may still report 4 ready. If it grows again, that report proves nothing.
		c.Unconfirmed = c.Unconfirmed || c.growing() && !s.healthy && c.seen.Ready > c.was.Replicas
		if s.Ready && !c.Unconfirmed {
			lacking -= min(c.seen.Ready, c.Target)
		}
		moving = moving || c.moving()
	}
	if !moving {
		return
	}
	// Keep ready replicas first. Keep scheduled replicas next, since they may be serving an earlier revision.
	for _, worth := range []measure{readyReplicas, scheduledReplicas, allReplicas} {
		for _, s := range p.sites {
			c := s.cell(u)
			held := min(lacking, max(min(worth(s, c), c.was.Replicas)-c.Replicas, 0))
			c.Replicas += held
			lacking -= held
		}
	}
}

// haltMoves halts the moves that were under way: replicas that waited for a replacement keep running.
func (p *plan) haltMoves(u *unit) {
	for _, s := range p.sites {
		c := s.cell(u)
		c.Replicas = max(c.Replicas, min(c.Target+c.was.Replicas-c.was.Target, c.was.Replicas, u.Replicas))
	}
}

// moving reports whether the cell is part of a move. A plain scale-down is not, and waits for nothing.
func (c *cell) moving() bool {
	return c.Target > c.was.Target || c.was.Arriving || c.was.Replicas > c.was.Target || !c.hosts && c.ran()
}

func readyReplicas(s *site, c *cell) int32 {
	if !s.Ready {
		return 0
	}
	return c.seen.Ready
}

func scheduledReplicas(s *site, c *cell) int32 {
	if !s.Ready {
		return 0
	}
	return c.seen.Scheduled
}

func allReplicas(_ *site, c *cell) int32 { return c.was.Replicas }

// markArrivals marks the cells that receive replicas while others wait for them.
func (p *plan) markArrivals(u *unit) {
	held := u.divided && slices.ContainsFunc(p.sites, func(s *site) bool { return s.cell(u).Replicas > s.cell(u).Target })
	for _, s := range p.sites {
		c := s.cell(u)
		c.Arriving = held && c.targeted() && (c.was.Arriving || c.Target > c.was.Target)
		c.Unconfirmed = c.Unconfirmed && c.Arriving
	}
}

// serves says that a cluster has a share that is meant to stay. A share with data keeps its place in a count even when it
// has no replicas, so that later replicas find the data.
func (p *plan) serves(s *site) bool {
	return s.chosen && (!p.divided || s.some((*cell).targeted) || s.staysWithData && p.count > 0)
}

// knownHealthy says that a cluster is known to run all that this decision asks of it.
func (s *site) knownHealthy() bool { return s.healthy && !s.some((*cell).growing) }

// complete says that a cluster's targets have all the replicas of every unit that runs everywhere.
func (p *plan) complete(s *site) bool {
	return !slices.ContainsFunc(p.units, func(u *unit) bool { return s.cell(u).Target < wholeUnits(u) })
}

// holdCopies keeps whole units on the clusters that they are leaving. No single cluster replaces such a copy, so it stays
// until every Ready cluster that remains is healthy, and at least one has all the units.
func (p *plan) holdCopies() {
	placed, someReady, allReady := false, false, true
	for _, s := range p.sites {
		placed = placed || p.serves(s) || s.some((*cell).targeted)
		if p.serves(s) {
			someReady = someReady || s.knownHealthy() && p.complete(s)
			allReady = allReady && (s.knownHealthy() || !s.Ready)
		}
	}
	replaced := someReady && allReady && p.frozen == nil && !slices.ContainsFunc(p.units, p.lacksHealthyCopy)
	for _, s := range p.sites {
		if s.was.Active && (!s.drainedAddOn || s.chosen) {
			s.stranded = !p.serves(s) && (s.some((*cell).targeted) || !placed)
			s.keepsCopy = !replaced || !s.chosen && s.some((*cell).runs)
		}
	}
}

// lacksHealthyCopy says that a whole unit is not known to run in full on any cluster that stays.
func (p *plan) lacksHealthyCopy(u *unit) bool {
	return !u.divided && !slices.ContainsFunc(p.sites, func(s *site) bool { return s.cell(u).Target == u.Replicas && s.knownHealthy() })
}

// holdCountedCopies keeps one old copy for each place in the count that is vacant or not yet healthy. It keeps more if the
// copies are only partly ready: of two old copies with 3 of 6 replicas ready, both stay.
func (p *plan) holdCountedCopies() {
	vacant, unproven := p.wanted, 0
	ready := make([]int64, len(p.units))
	for _, s := range p.sites {
		if s.chosen {
			vacant--
			p.addReady(ready, s)
			if !s.knownHealthy() || !p.complete(s) {
				unproven++
			}
		}
	}
	vacant = max(vacant, 0)
	old := filter(p.sites, func(s *site) bool { return s.was.Active && !s.chosen })
	slices.SortStableFunc(old, func(a, b *site) int {
		return cmp.Or(firstIf(a.Ready, b.Ready), cmp.Compare(p.readyOn(b), p.readyOn(a)))
	})
	for i, s := range old {
		needed := p.addReady(ready, s) && vacant+unproven > 0
		s.stranded, s.keepsCopy = i < vacant, (i < vacant+unproven || needed) && !p.atMostOnce
	}
}

// addReady adds a cluster's ready replicas to the totals by unit, and reports whether any total was short of them.
func (p *plan) addReady(totals []int64, s *site) (needed bool) {
	for i, u := range p.units {
		ready := min(readyReplicas(s, s.cell(u)), s.cell(u).was.Replicas)
		needed = needed || ready > 0 && totals[i] < int64(u.Replicas)
		totals[i] += int64(ready)
	}
	return needed
}

// readyOn counts a cluster's ready replicas. For work that has no replicas, it is 1 if the cluster is healthy.
func (p *plan) readyOn(s *site) (ready int64) {
	for _, u := range p.units {
		ready += int64(min(s.cell(u).seen.Ready, s.cell(u).was.Replicas, u.Replicas))
	}
	if p.idle && s.healthy {
		return 1
	}
	return ready
}

func (p *plan) keepWholeUnits(s *site) {
	for _, u := range p.units {
		if c := s.cell(u); !u.divided && !c.hosts && (s.keepsCopy || s.stranded) {
			c.Replicas = min(c.was.Replicas, u.Replicas)
			if s.stranded {
				c.Target = c.Replicas
			}
		}
	}
}

// keepDependencies keeps on a cluster what its remaining replicas depend on.
func (p *plan) keepDependencies(s *site) {
	for _, u := range slices.Backward(p.units) {
		for _, need := range u.needs {
			if dep := s.cell(need); s.cell(u).runs() && !dep.targeted() {
				dep.Replicas = min(dep.was.Replicas, need.Replicas)
			}
		}
	}
}
