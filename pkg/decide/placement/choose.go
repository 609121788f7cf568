package placement

import (
	"cmp"
	"slices"
)

// choose marks the clusters that the resource belongs on.
func (p *plan) choose() {
	switch {
	case p.frozen != nil:
		for _, s := range p.sites {
			s.chosen, s.standsInFor = s.was.Chosen(), s.was.StandsInFor
		}
	case p.count > 0:
		p.chooseCount()
	default:
		p.chooseAll()
	}
}

func (p *plan) chooseAll() {
	resting := p.resting()
	for _, s := range p.sites {
		if s.cause != noCause {
			continue
		}
		s.chosen = s.was.Active || s.open() && !resting
		if s.chosen && !s.was.Active && p.byCapacity() && slices.ContainsFunc(p.units, func(u *unit) bool { return wholeUnits(u) > 0 }) {
			s.misfit = p.try(s, wholeUnits)
			s.chosen = s.misfit == nil || p.prospect(s) == roomToCome
			p.waiting = p.waiting || !s.chosen
		}
	}
	// Whole units do not spill from here, so a cluster that may never have their kind of node is the last resort.
	if !slices.ContainsFunc(p.sites, func(s *site) bool { return s.chosen }) {
		for _, s := range p.sites {
			s.chosen = s.misfit != nil && p.prospect(s) == roomUnseen
		}
	}
}

// resting says that divided work is scaled to zero and has somewhere to stay, so it spreads no further.
func (p *plan) resting() bool {
	return p.scaledToZero() && slices.ContainsFunc(p.sites, func(s *site) bool { return s.was.Active && s.cause == noCause })
}

func (p *plan) scaledToZero() bool {
	return p.idle && slices.ContainsFunc(p.units, func(u *unit) bool { return u.divided })
}

// chooseCount fills the count with the clusters that have a place, then with those that still run a copy, then with
// new ones, and last with those that would rather be replaced.
func (p *plan) chooseCount() {
	p.wanted = min(p.count, p.occupiable())
	homes := p.homes()
	var placed, running, fresh, lastResort []*site
	for _, s := range p.sites {
		switch {
		case s.cause != noCause || p.weightless(s) && !s.anchored:
		case homes[s.Name]:
			placed = append(placed, s)
		case !s.was.Active || p.divided && !s.anchored && p.hollow(s):
			if s.open() && !s.some((*slot).refuses) {
				fresh = append(fresh, s)
			}
		case p.unfit(s):
			lastResort = append(lastResort, s)
		case s.was.Chosen() && !homes[s.was.StandsInFor]:
			placed = append(placed, s)
		case s.open() && !s.some((*slot).refuses):
			running = append(running, s)
		default:
			lastResort = append(lastResort, s)
		}
	}
	picker := newPicker(p.spreadBy)
	picker.keep(soundestFirst(placed), p.count, p.staying)
	picker.keep(soundestFirst(running), p.wanted, p.staying)
	p.vacancy = picker.picked < p.wanted
	picker.pick(fresh, p.wanted, p.roominess)
	p.waiting = p.waiting || picker.picked < p.wanted
	picker.keep(soundestFirst(lastResort), p.wanted, p.staying)
	p.appointStandIns()
}

// occupiable is how many clusters the demand can put a replica on.
func (p *plan) occupiable() int {
	if p.scaledToZero() {
		return cmp.Or(len(filter(p.sites, func(s *site) bool { return s.was.Active && !s.was.Leaving })), p.count)
	}
	if !p.divided {
		return p.count
	}
	most := 0
	for _, u := range p.units {
		if wholeUnits(u) > 0 {
			return p.count
		}
		if u.divided && len(u.needs) == 0 {
			most = max(most, int(u.Replicas))
		}
	}
	return most
}

func (p *plan) weightless(s *site) bool { return p.divided && s.weight == 0 }

// hollow says that a cluster runs nothing that is still asked for.
func (p *plan) hollow(s *site) bool {
	return !slices.ContainsFunc(p.units, func(u *unit) bool { return u.Replicas > 0 && s.slot(u).ran() })
}

// unfit says that a cluster with a share makes no use of its place in the count.
func (p *plan) unfit(s *site) bool {
	if s.anchored {
		return false
	}
	if !p.idle && !s.open() && p.hollow(s) {
		return true
	}
	return slices.ContainsFunc(p.units, func(u *unit) bool {
		return s.stuck(u) && (!u.divided || s.slot(u).seen.Scheduled == 0)
	})
}

func (p *plan) roominess(s *site) roominess {
	s.misfit = p.try(s, foothold)
	switch {
	case s.misfit != nil:
		return p.prospect(s)
	case p.divided && p.try(s, p.evenShare) != nil:
		return min(p.prospect(s), someRoom)
	case !s.inherits() && slices.ContainsFunc(p.units, func(u *unit) bool { return u.Replicas == 0 && u.MaxReplicas > 0 && !s.suits(u) }):
		return min(p.prospect(s), wrongNodes)
	}
	return enoughRoom
}

// staying grades a cluster that has a place already, for when there are more of those than the count.
func (p *plan) staying(s *site) roominess {
	if !s.Ready || p.divided && p.try(s, p.evenShare) != nil {
		return someRoom
	}
	return enoughRoom
}

func soundestFirst(sites []*site) []*site {
	slices.SortStableFunc(sites, func(a, b *site) int {
		return cmp.Or(firstIf(a.Ready, b.Ready), firstIf(a.anchored, b.anchored), firstIf(a.healthy, b.healthy), firstIf(a.was.Chosen(), b.was.Chosen()))
	})
	return sites
}
