package placement

import (
	"cmp"
	"slices"
)

// hold sets each share's replicas: its target, and what has to stay until its replacement is ready.
func (p *plan) hold() {
	for _, u := range p.units {
		for _, s := range p.sites {
			s.slot(u).Replicas = s.slot(u).Target
		}
		if u.divided {
			p.holdReplicas(u)
		}
		if u.divided && p.frozen != nil {
			p.releaseNothing(u)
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
	}
	for _, u := range p.units {
		p.markArrivals(u)
	}
}

// holdReplicas keeps as many of the replicas that are moving as the targets lack ready ones.
func (p *plan) holdReplicas(u *unit) {
	lacking, moving := u.Replicas, false
	for _, s := range p.sites {
		l := s.slot(u)
		l.Unconfirmed = l.Unconfirmed || l.growing() && !s.healthy && l.seen.Ready > l.was.Replicas
		if s.Ready && !l.Unconfirmed {
			lacking -= min(l.seen.Ready, l.Target)
		}
		moving = moving || l.moving()
	}
	if !moving {
		return
	}
	// Those that serve are worth the most. Those with a node may be serving an earlier revision.
	for _, worth := range []measure{readyReplicas, scheduledReplicas, allReplicas} {
		for _, s := range p.sites {
			l := s.slot(u)
			held := min(lacking, max(min(worth(s, l), l.was.Replicas)-l.Replicas, 0))
			l.Replicas += held
			lacking -= held
		}
	}
}

// releaseNothing halts the moves that were under way.
func (p *plan) releaseNothing(u *unit) {
	for _, s := range p.sites {
		l := s.slot(u)
		l.Replicas = max(l.Replicas, min(l.Target+l.was.Replicas-l.was.Target, l.was.Replicas, u.Replicas))
	}
}

// moving tells a move from a plain scale-down.
func (l *slot) moving() bool {
	return l.Target > l.was.Target || l.was.Arriving || l.was.Replicas > l.was.Target || !l.hosts && l.ran()
}

func readyReplicas(s *site, l *slot) int32 {
	if !s.Ready {
		return 0
	}
	return l.seen.Ready
}

func scheduledReplicas(s *site, l *slot) int32 {
	if !s.Ready {
		return 0
	}
	return l.seen.Scheduled
}

func allReplicas(_ *site, l *slot) int32 { return l.was.Replicas }

func (p *plan) markArrivals(u *unit) {
	held := u.divided && slices.ContainsFunc(p.sites, func(s *site) bool { return s.slot(u).Replicas > s.slot(u).Target })
	for _, s := range p.sites {
		l := s.slot(u)
		l.Arriving = held && l.targeted() && (l.was.Arriving || l.Target > l.was.Target)
		l.Unconfirmed = l.Unconfirmed && l.Arriving
	}
}

// serves says that a cluster has a share that is here to stay. One with data keeps its place in a count even
// without replicas, so that the next ones find their data.
func (p *plan) serves(s *site) bool {
	return s.chosen && (!p.divided || s.some((*slot).targeted) || s.anchored && p.count > 0)
}

// proven says that a cluster is known to run all that this decision asks of it.
func (s *site) proven() bool { return s.healthy && !s.some((*slot).growing) }

// complete says that a cluster has the full count of every unit that runs everywhere.
func (p *plan) complete(s *site) bool {
	return !slices.ContainsFunc(p.units, func(u *unit) bool { return s.slot(u).Target < wholeUnits(u) })
}

// holdCopies keeps whole units that have no single replacement until the clusters that stay are healthy.
func (p *plan) holdCopies() {
	placed, someReady, allReady := false, false, true
	for _, s := range p.sites {
		placed = placed || p.serves(s) || s.some((*slot).targeted)
		if p.serves(s) {
			someReady = someReady || s.proven() && p.complete(s)
			allReady = allReady && (s.proven() || !s.Ready)
		}
	}
	replaced := someReady && allReady && p.frozen == nil && !slices.ContainsFunc(p.units, p.homeless)
	for _, s := range p.sites {
		if s.was.Active && (!s.dismissed || s.chosen) {
			s.stranded = !p.serves(s) && (s.some((*slot).targeted) || !placed)
			s.keepsCopy = !replaced || !s.chosen && s.some((*slot).runs)
		}
	}
}

// homeless says that a whole unit is not known to run in full on any cluster that stays.
func (p *plan) homeless(u *unit) bool {
	return !u.divided && !slices.ContainsFunc(p.sites, func(s *site) bool { return s.slot(u).Target == u.Replicas && s.proven() })
}

// holdCountedCopies keeps one old copy for each place in the count that is vacant or not yet healthy, and more if
// it takes several ailing copies to make up one.
func (p *plan) holdCountedCopies() {
	vacant, unproven := p.wanted, 0
	for _, s := range p.sites {
		if s.chosen {
			vacant--
			if !s.proven() || !p.complete(s) {
				unproven++
			}
		}
	}
	vacant = max(vacant, 0)
	old := filter(p.sites, func(s *site) bool { return s.was.Active && !s.chosen })
	slices.SortStableFunc(old, func(a, b *site) int {
		return cmp.Or(firstIf(a.Ready, b.Ready), cmp.Compare(p.readyOn(b), p.readyOn(a)))
	})
	ready := make([]int64, len(p.units))
	for _, s := range filter(p.sites, func(s *site) bool { return s.chosen }) {
		p.addReady(ready, s)
	}
	for i, s := range old {
		needed := p.addReady(ready, s) && vacant+unproven > 0
		s.stranded, s.keepsCopy = i < vacant, i < vacant+unproven || needed
	}
}

// addReady adds a cluster's ready replicas to the totals by unit, and reports whether any total was short of them.
func (p *plan) addReady(totals []int64, s *site) (needed bool) {
	for i, u := range p.units {
		ready := min(readyReplicas(s, s.slot(u)), s.slot(u).was.Replicas)
		needed = needed || ready > 0 && totals[i] < int64(u.Replicas)
		totals[i] += int64(ready)
	}
	return needed
}

// readyOn counts a cluster's ready replicas. Work without any counts as one if it is healthy.
func (p *plan) readyOn(s *site) (ready int64) {
	for _, u := range p.units {
		ready += int64(min(s.slot(u).seen.Ready, s.slot(u).was.Replicas, u.Replicas))
	}
	if p.idle && s.healthy {
		return 1
	}
	return ready
}

func (p *plan) keepWholeUnits(s *site) {
	for _, u := range p.units {
		if l := s.slot(u); !u.divided && !l.hosts && (s.keepsCopy || s.stranded) {
			if l.Replicas = min(l.was.Replicas, u.Replicas); s.stranded {
				l.Target = l.Replicas
			}
		}
	}
}

// keepDependencies keeps on a cluster what its remaining replicas depend on.
func (p *plan) keepDependencies(s *site) {
	for _, u := range slices.Backward(p.units) {
		for _, need := range u.needs {
			if dep := s.slot(need); s.slot(u).runs() && !dep.targeted() {
				dep.Replicas = min(dep.was.Replicas, need.Replicas)
			}
		}
	}
}
