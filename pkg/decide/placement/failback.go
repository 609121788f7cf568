package placement

import (
	"cmp"
	"slices"
)

// Failback returns work to a cluster that has recovered from a failover. With a count, the cluster that took the failed
// cluster's place is its stand-in, and gives the place back. With DivideByCapacity, the failed cluster has lent its replicas
// and others have borrowed them. Divide needs neither, because the weights bring the replicas back.

// homes returns the recovered clusters that get their place in the count back from a stand-in.
func (p *plan) homes() map[string]bool {
	if !p.failsBack {
		return nil
	}
	awaited := map[string]bool{}
	for _, s := range p.sites {
		// A stand-in that has come to hold data keeps its place.
		if s.was.Active && s.was.StandsInFor != "" && !s.staysWithData {
			awaited[s.was.StandsInFor] = true
		}
	}
	homes := map[string]bool{}
	for _, s := range p.sites {
		if !awaited[s.Name] || s.cause != "" || !s.open() || p.weightless(s) || s.some((*cell).refuses) {
			continue
		}
		if s.was.Active || p.gradeRoom(s) == enoughRoom {
			homes[s.Name] = true
		} else {
			p.waiting = true
		}
	}
	return homes
}

// appointStandIns notes on each newly chosen cluster which failed cluster it replaces. If b stands in for a and is then
// replaced by c, c stands in for a.
func (p *plan) appointStandIns() {
	if !p.failsBack || !slices.ContainsFunc(p.sites, func(s *site) bool { return s.failed || s.was.StandsInFor != "" }) {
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
		if s.failed {
			home = cmp.Or(home, s.Name)
		}
		if away[home] && len(newcomers) > 0 {
			newcomers[0].standsInFor, away[home], newcomers = home, false, newcomers[1:]
		} else if away[s.was.StandsInFor] {
			s.standsInFor = s.was.StandsInFor
		}
	}
	for _, s := range p.sites {
		s.wasFailed = s.wasFailed || s.failed && !away[s.Name]
	}
}

// returnLoans gives recovered clusters the replicas that they lent. The targets then exceed the demand, until repay lowers them.
func (d *division) returnLoans() {
	if d.someStayWithData {
		return
	}
	available := max(d.left(), 0)
	for _, s := range d.sites {
		if c := s.cell(d.unit); s.Ready && c.was.Lent == 0 {
			available += int64(min(c.was.Borrowed, c.Target))
		}
	}
	for _, s := range d.sites {
		if c := s.cell(d.unit); d.failsBack && d.frozen == nil && c.grows && c.was.Lent > 0 {
			back := min(int64(c.was.Lent), available, int64(max(d.limit(s, c)-c.Target, 0)))
			c.Target += int32(back)
			available -= back
		}
	}
}

// repay takes any excess over the demand from the borrowed replicas on Ready clusters.
func (d *division) repay() {
	excess := -d.left()
	for _, s := range slices.Backward(d.sites) {
		if c := s.cell(d.unit); s.Ready && excess > 0 {
			paid := min(excess, int64(min(c.was.Borrowed, c.Target)))
			c.Target -= int32(paid)
			excess -= paid
		}
	}
}

// rememberLoans stores how many replicas each failed cluster has lent and each other cluster has borrowed, until the
// replicas have gone back or were scaled away.
func (d *division) rememberLoans() {
	if !d.failsBack {
		return
	}
	var borrowed int32
	for _, s := range d.sites {
		if c := s.cell(d.unit); c.hosts && c.was.Lent == 0 {
			c.Borrowed = min(max(c.was.Borrowed+c.Target-c.was.Target, 0), c.Target)
			borrowed += c.Borrowed
		}
	}
	lending := false
	for _, s := range d.sites {
		c := s.cell(d.unit)
		// A recovered cluster that cannot schedule the returning replicas gives up the rest of its loan. The refusal is
		// forgotten once every replica has a node elsewhere, and a remaining loan would then bring them back, again and
		// again.
		forfeits := c.grows && c.refuses()
		if s.failed || c.was.Lent > 0 && s.cause == "" && !forfeits {
			c.Lent = min(max(c.was.Lent+c.was.Target-c.Target, 0), borrowed)
			lending = lending || c.Lent > 0
			d.waiting = d.waiting || c.Lent > 0 && c.grows
		}
	}
	if !lending {
		for _, s := range d.sites {
			s.cell(d.unit).Borrowed = 0
		}
	}
}
