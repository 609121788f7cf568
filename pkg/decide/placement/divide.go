package placement

import (
	"slices"

	"nave.dev/nave/pkg/decide/placement/internal/apportion"
	"nave.dev/nave/pkg/decide/placement/internal/room"
)

// division sets the targets of one divided unit.
type division struct {
	*plan
	unit   *unit
	claims []apportion.Claim // scratch, by site
}

func (p *plan) newDivision(u *unit) *division {
	return &division{plan: p, unit: u, claims: make([]apportion.Claim, len(p.sites))}
}

// measure gives a number for one unit on one site.
type measure func(*site, *slot) int32

// divide starts from the targets that the clusters have, frees the replicas that have a reason to move, and places
// those with the new ones. So nothing moves without a reason.
func (p *plan) divide(u *unit) {
	d := p.newDivision(u)
	d.keep()
	if p.byCapacity() {
		d.reclaim()
		d.repay()
		d.shrink()
		d.place()
		d.rememberLoans()
		return
	}
	fair := d.rebalance()
	d.place()
	d.rememberOverflow(fair)
}

// keep leaves each host its target, less the replicas that it cannot schedule.
func (d *division) keep() {
	for _, s := range d.sites {
		if l := s.slot(d.unit); l.hosts {
			if l.Target = l.was.Target; s.stuck(d.unit) {
				l.Target = min(l.Target, l.seen.Scheduled)
			}
		}
	}
}

// left is how many replicas have no cluster. It is negative if the targets exceed the demand.
func (d *division) left() int64 {
	left := int64(d.unit.Replicas)
	for _, s := range d.sites {
		left -= int64(s.slot(d.unit).Target)
	}
	return left
}

// shrink brings the targets down to the demand, by handing it out afresh with none above its present target.
func (d *division) shrink() {
	if d.left() >= 0 {
		return
	}
	silentKeep := d.halfStored()
	var survivor *site
	for _, s := range d.sites {
		l := s.slot(d.unit)
		if s.Ready && l.targeted() && (survivor == nil || d.outweighs(s, survivor)) {
			survivor = s
		}
		if l.before = l.Target; s.Ready || !silentKeep {
			l.Target = 0
		}
	}
	// Whatever the weights say, the last replica is on a cluster that is known to work.
	if survivor != nil && d.left() > 0 {
		survivor.slot(d.unit).Target = 1
	}
	before := func(_ *site, l *slot) int32 { return l.before }
	d.distribute(before)
	d.fill(d.sites, evenly, before)
}

func (d *division) outweighs(s, other *site) bool {
	if d.byCapacity() {
		return s.rank.compareTier(other.rank) == 0 && s.slot(d.unit).Target > other.slot(d.unit).before
	}
	return s.weight > other.weight
}

// halfStored says that the excess may be the stored half of a move, which must not come off a silent cluster.
func (d *division) halfStored() bool {
	arriving, silent := false, int64(0)
	for _, s := range d.sites {
		l := s.slot(d.unit)
		if arriving = arriving || l.was.Arriving; !s.Ready {
			silent += int64(l.Target)
		}
	}
	return arriving && silent < int64(d.unit.Replicas)
}

// place finds clusters for the replicas that have none, trying each kind of place in turn.
func (d *division) place() {
	// A count gives each of its clusters a replica, so also one that was chosen because it can grow.
	d.seatEach(d.limit)
	d.seatEach(d.growth(roomUnseen))
	d.distribute(d.limit)
	d.distribute(d.growth(roomToCome))
	d.distribute(d.growth(roomUnseen))
	d.fill(d.sites, evenly, func(s *site, l *slot) int32 {
		if l.hosts && s.stuck(d.unit) && s.weight > 0 {
			d.waiting = true
			return l.was.Target
		}
		return 0
	})
	if !d.onlyWhatFits() {
		// A pending pod brings the real cause back from the spoke, and runs as soon as a node of its kind has room.
		d.distribute(d.unlimited(func(s *site) bool { return s.suits(d.unit) }))
		d.distribute(d.unlimited(func(*site) bool { return true }))
	}
	d.waiting = d.waiting || d.onlyWhatFits() && d.left() > 0
	if d.left() > 0 {
		d.strand()
	}
}

// unlimited lets the clusters that pass a test take all the replicas, whatever their room.
func (d *division) unlimited(test func(*site) bool) measure {
	return func(s *site, l *slot) int32 {
		if l.grows && test(s) {
			return d.unit.Replicas
		}
		return 0
	}
}

// growth is the limit of the clusters that can add nodes for the unit, with at least the given prospect.
func (d *division) growth(least roominess) measure {
	return d.unlimited(func(s *site) bool {
		return s.addsNodesFor(s.slot(d.unit)) && !s.doubted && (least == roomUnseen || s.suits(d.unit))
	})
}

// strand leaves replicas that have no destination where they run, on live clusters for choice.
func (d *division) strand() {
	live := filter(d.sites, func(s *site) bool { return s.Ready && s.was.Active })
	for _, sites := range [][]*site{live, d.sites} {
		d.fill(sites, evenly, func(_ *site, l *slot) int32 { return l.was.Target })
		d.fill(sites, evenly, func(_ *site, l *slot) int32 { return l.was.Replicas })
	}
}

// limit is the highest target that a cluster has room for.
func (d *division) limit(s *site, l *slot) int32 {
	switch {
	case !l.hosts || !s.Ready || s.weight == 0:
		return 0
	case l.refuses():
		return min(l.was.Replicas, l.seen.Scheduled)
	case !l.grows:
		return l.was.Replicas
	case s.inherits():
		return room.Plenty
	case !s.measured && !d.onlyWhatFits():
		// A cluster may be Ready before its first report of capacity, and must not miss its share for that.
		return room.Plenty
	case len(s.Cluster.nodes) == 0:
		return 0
	default:
		return int32(min(int64(l.was.Replicas)+int64(d.freeFor(s, d.unit).Fit(d.unit.pod)), room.Plenty))
	}
}

// distribute hands out the replicas that are left as the replica mode says, within limits.
func (d *division) distribute(limit measure) {
	if d.left() <= 0 {
		return
	}
	for _, s := range d.sites {
		l := s.slot(d.unit)
		l.ceiling = limit(s, l)
	}
	ceiling := func(_ *site, l *slot) int32 { return l.ceiling }
	d.seatEach(ceiling)
	if !d.byCapacity() {
		d.fill(d.sites, byWeight, ceiling)
		return
	}
	for rest, left := d.sites, int32(d.left()); len(rest) > 0 && left > 0; {
		end := slices.IndexFunc(rest, func(s *site) bool { return s.rank.compareTier(rest[0].rank) != 0 })
		if end < 0 {
			end = len(rest)
		}
		left, rest = d.hand(left, rest[:end], ceiling, ceiling), rest[end:]
	}
}

// seatEach gives each cluster of a count one replica before any gets two, since a count asks for that many clusters.
func (d *division) seatEach(limit measure) {
	if d.count > 0 {
		d.fill(d.sites, byWeight, func(s *site, l *slot) int32 { return min(limit(s, l), 1) })
	}
}

func byWeight(s *site, _ *slot) int32 { return s.weight }

func evenly(*site, *slot) int32 { return 1 }

// fill hands out the replicas that are left among some sites.
func (d *division) fill(sites []*site, weight, limit measure) {
	if left := d.left(); left > 0 {
		d.hand(int32(left), sites, weight, limit)
	}
}

// hand raises the targets of some sites by a number of replicas in all, and returns how many none could take.
func (d *division) hand(replicas int32, sites []*site, weight, limit measure) int32 {
	claims := d.claims[:len(sites)]
	for i, s := range sites {
		l := s.slot(d.unit)
		claims[i] = apportion.Claim{Weight: weight(s, l), Seats: l.Target, Limit: limit(s, l)}
	}
	left := apportion.Fill(claims, replicas)
	for i, s := range sites {
		s.slot(d.unit).Target = claims[i].Seats
	}
	return left
}
