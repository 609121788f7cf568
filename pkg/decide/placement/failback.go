package placement

import (
	"cmp"
	"slices"
)

// homes returns the recovered clusters that get their place in the count back from a stand-in.
func (p *plan) homes() map[string]bool {
	if !p.failsBack {
		return nil
	}
	awaited := map[string]bool{}
	for _, s := range p.sites {
		// A stand-in that has come to hold data keeps its place.
		if s.was.Active && s.was.StandsInFor != "" && !s.anchored {
			awaited[s.was.StandsInFor] = true
		}
	}
	homes := map[string]bool{}
	for _, s := range p.sites {
		if !awaited[s.Name] || s.cause != noCause || !s.open() || p.weightless(s) || s.some((*slot).refuses) {
			continue
		}
		if s.was.Active || p.roominess(s) == enoughRoom {
			homes[s.Name] = true
		} else {
			p.waiting = true
		}
	}
	return homes
}

// appointStandIns records on each newly chosen cluster which failed cluster it replaces. A stand-in that is replaced
// in turn passes the name on.
func (p *plan) appointStandIns() {
	if !p.failsBack || !slices.ContainsFunc(p.sites, func(s *site) bool { return s.cause == causeFailed || s.was.StandsInFor != "" }) {
		return
	}
	away := map[string]bool{}
	for _, s := range p.sites {
		away[s.Name] = !s.chosen && s.matches
	}
	var newcomers []*site
	for _, s := range p.sites {
		if s.chosen && away[s.was.StandsInFor] {
			s.standsInFor, away[s.was.StandsInFor] = s.was.StandsInFor, false
		} else if s.chosen && !s.was.Chosen() {
			newcomers = append(newcomers, s)
		}
	}
	for _, s := range p.sites {
		if s.chosen || !s.was.Active {
			continue
		}
		home := s.was.StandsInFor
		if s.cause == causeFailed {
			home = cmp.Or(home, s.Name)
		}
		if away[home] && len(newcomers) > 0 {
			newcomers[0].standsInFor, away[home], newcomers = home, false, newcomers[1:]
		} else if away[s.was.StandsInFor] {
			s.standsInFor = s.was.StandsInFor
		}
	}
	for _, s := range p.sites {
		s.wasFailed = s.wasFailed || s.cause == causeFailed && !away[s.Name]
	}
}

// reclaim gives recovered clusters the replicas that they lent. The borrowers lose them as in a scale-down.
func (d *division) reclaim() {
	if d.someAnchored {
		return
	}
	available := max(d.left(), 0)
	for _, s := range d.sites {
		if l := s.slot(d.unit); s.Ready && l.was.Lent == 0 {
			available += int64(min(l.was.Borrowed, l.Target))
		}
	}
	for _, s := range d.sites {
		if l := s.slot(d.unit); d.failsBack && d.frozen == nil && l.grows && l.was.Lent > 0 {
			back := min(int64(l.was.Lent), available, int64(max(d.limit(s, l)-l.Target, 0)))
			l.Target += int32(back)
			available -= back
		}
	}
}

// repay takes any excess from the replicas that were borrowed, on live clusters.
func (d *division) repay() {
	excess := -d.left()
	for _, s := range slices.Backward(d.sites) {
		if l := s.slot(d.unit); s.Ready && excess > 0 {
			paid := min(excess, int64(min(l.was.Borrowed, l.Target)))
			l.Target -= int32(paid)
			excess -= paid
		}
	}
}

// rememberLoans records what failed clusters lost and who took it, until it has gone back or is no longer there.
// Weights need no such record.
func (d *division) rememberLoans() {
	if !d.failsBack {
		return
	}
	var borrowed int32
	for _, s := range d.sites {
		if l := s.slot(d.unit); l.hosts && l.was.Lent == 0 {
			l.Borrowed = min(max(l.was.Borrowed+l.Target-l.was.Target, 0), l.Target)
			borrowed += l.Borrowed
		}
	}
	lending := false
	for _, s := range d.sites {
		l := s.slot(d.unit)
		// Its refusal is forgotten once every replica has a node, and a loan that was left would then bring them back for ever.
		forfeits := l.grows && l.refuses()
		if s.cause == causeFailed || l.was.Lent > 0 && s.cause == noCause && !forfeits {
			l.Lent = min(max(l.was.Lent+l.was.Target-l.Target, 0), borrowed)
			lending = lending || l.Lent > 0
			d.waiting = d.waiting || l.Lent > 0 && l.grows
		}
	}
	if !lending {
		for _, s := range d.sites {
			s.slot(d.unit).Borrowed = 0
		}
	}
}
