package placement

import (
	"math"
	"slices"

	"nave.dev/nave/pkg/decide/placement/internal/apportion"
	"nave.dev/nave/pkg/decide/placement/internal/room"
)

// rebalance frees the replicas that clusters have beyond their weights, and returns each site's fair share. It
// returns nil for work that does not rebalance.
func (d *division) rebalance() []int32 {
	if d.someAnchored || d.frozen != nil {
		d.shrink()
		return nil
	}
	// A recovered cluster gets its share back even from clusters that it overflowed to.
	if slices.ContainsFunc(d.sites, d.returning) {
		for _, s := range d.sites {
			if s.Ready {
				s.slot(d.unit).was.Overflow = 0
			}
		}
	}
	plainScaleDown := d.left() < 0 && d.balanced()
	d.shrink()
	fair := d.fairShares(d.unit.Replicas)
	for i, s := range d.sites {
		if l := s.slot(d.unit); !plainScaleDown {
			l.Target = min(l.Target, entitlement(s, l, fair[i]))
		}
	}
	return fair
}

// balanced says that no cluster has more than it would if the demand were the sum of the present targets.
func (d *division) balanced() bool {
	fair := d.fairShares(int32(min(int64(d.unit.Replicas)-d.left(), math.MaxInt32)))
	for i, s := range d.sites {
		if l := s.slot(d.unit); l.Target > entitlement(s, l, fair[i]) {
			return false
		}
	}
	return true
}

// entitlement is how many replicas rebalancing leaves a cluster.
func entitlement(s *site, l *slot, fair int32) int32 {
	switch {
	case !s.Ready:
		return l.Target
	case s.weight == 0:
		return 0
	default:
		return fair + l.was.Overflow
	}
}

// fairShares divides replicas by weight as if every cluster had room.
func (d *division) fairShares(replicas int32) []int32 {
	if d.count > 0 {
		for i, s := range d.sites {
			d.claims[i] = apportion.Claim{Weight: s.weight, Limit: min(d.fairLimit(s), 1)}
		}
		replicas = apportion.Fill(d.claims, replicas)
	} else {
		clear(d.claims)
	}
	for i, s := range d.sites {
		d.claims[i].Weight, d.claims[i].Limit = s.weight, d.fairLimit(s)
	}
	apportion.Fill(d.claims, replicas)
	fair := make([]int32, len(d.sites))
	for i := range fair {
		fair[i] = d.claims[i].Seats
	}
	return fair
}

func (d *division) fairLimit(s *site) int32 {
	switch l := s.slot(d.unit); {
	case l.grows:
		return room.Plenty
	case s.cause == causeFailed && !d.failsBack && d.count == 0:
		// With its fair share intact, what it loses counts as overflow on the others, and so stays there.
		return room.Plenty
	case !l.hosts:
		return 0
	case !s.Ready:
		return l.Target
	default:
		return l.was.Replicas
	}
}

// rememberOverflow records what each cluster has beyond its fair share, so that room elsewhere does not draw it away.
func (d *division) rememberOverflow(fair []int32) {
	// While a cluster is barred the others' fair shares are swollen, which must not wipe their memory.
	swollen := slices.ContainsFunc(d.sites, func(s *site) bool { return s.matches && !s.open() })
	for i, s := range d.sites {
		l := s.slot(d.unit)
		if l.Overflow = 0; !l.hosts || s.weight == 0 {
			continue
		}
		if fair == nil || swollen {
			l.Overflow = min(l.was.Overflow, l.Target)
		}
		if fair != nil && s.Ready {
			l.Overflow = max(l.Overflow, l.Target-fair[i])
		}
	}
}

// forgetEmptiedPlaces reckons overflow without the clusters that lose their place in a count by having no replica
// left. The next decision will not count them in either.
func (p *plan) forgetEmptiedPlaces() {
	if p.count == 0 || !p.byWeight() || p.someAnchored {
		return
	}
	emptied := filter(p.sites, func(s *site) bool { return s.chosen && s.was.Active && !p.serves(s) })
	for _, u := range p.units {
		if !u.divided || len(emptied) == 0 {
			continue
		}
		for _, s := range emptied {
			s.slot(u).hosts, s.slot(u).grows = false, false
		}
		d := p.newDivision(u)
		d.rememberOverflow(d.fairShares(u.Replicas))
	}
}
