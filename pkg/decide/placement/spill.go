package placement

import (
	"cmp"
	"slices"
	"time"
)

// To spill is to move replicas that a cluster cannot schedule to another cluster. The first cluster has then refused them.

// quotaPatience is how long replicas wait for a quota, since their controller tries again only after a back-off.
const quotaPatience = 30 * time.Second

// maxRefusals is how many clusters may refuse a unit, while none schedules it, before nave blames the pod and stops
// spilling. Without it, a pod that fits nowhere would try every cluster of a large fleet.
const maxRefusals = 5

// timeWait sets overdue if the replicas that a cluster cannot start have waited long enough. If the spoke has not reported
// on the unit, a wait that has begun continues.
func (p *plan) timeWait(s *site, u *unit, reported bool) {
	c := s.cell(u)
	var patience time.Duration
	switch {
	case !s.was.Active:
		return
	case !reported:
		c.PendingSince = c.was.PendingSince
		return
	case c.seen.Unschedulable == 0 && c.seen.OverQuota == 0:
		return
	case c.Refused || !p.maySpill(u):
	case s.AwaitsNode(c.seen):
		patience = s.autoscaler.timeout
	case c.seen.Unschedulable == 0:
		patience = quotaPatience
	}
	c.PendingSince, c.overdue = c.was.PendingSince, patience == 0
	if patience > 0 {
		c.PendingSince = cmp.Or(c.PendingSince, p.request.Now.Unix())
		c.overdue = c.ran() && p.reached(time.Unix(c.PendingSince, 0).Add(patience))
	}
}

// restartWaits restarts a cluster's wait when it gets more replicas, so that those get the full time too. It clears the wait
// of a cluster that has no replicas left.
func (p *plan) restartWaits() {
	for _, s := range p.sites {
		for i := range s.cells {
			switch c := &s.cells[i]; {
			case !c.runs():
				c.PendingSince = 0
			case c.PendingSince != 0 && !c.overdue && c.Replicas > c.was.Replicas:
				c.PendingSince = p.request.Now.Unix()
			}
		}
	}
}

// allowSpills decides for each unit whether its unschedulable replicas may try another cluster.
func (p *plan) allowSpills() {
	for _, u := range p.units {
		refusals, works := 0, false
		for _, s := range p.sites {
			if c := s.cell(u); c.refuses() {
				refusals++
			} else if c.seen.Scheduled > 0 && c.was.Target > 0 {
				works = true
			}
		}
		u.spills = p.maySpill(u) && p.frozen == nil && (works || refusals < maxRefusals)
	}
}

// maySpill says that there may be another cluster to try. It does not cover data: stuck never lets a share that stays with
// its data spill, since a pod that is unschedulable now may have written data before.
func (p *plan) maySpill(u *unit) bool { return u.divided || p.count > 0 }

// refuses says that the cluster could not schedule the unit, whatever its capacity suggests.
func (c *cell) refuses() bool { return c.Refused || c.overdue }

// stuck says that some of the unit's replicas here should try another cluster.
func (s *site) stuck(u *unit) bool {
	c := s.cell(u)
	return u.spills && !s.staysWithData && s.Ready && c.overdue && c.seen.Scheduled < c.was.Replicas
}

// rememberRefusals stores which clusters could not schedule a unit. Such a cluster gets no replicas however much room it
// reports, or they would move back and forth for ever. The marks are cleared once every replica has a node and any count is
// filled. Nothing is left to place then, so clearing them moves nothing.
func (p *plan) rememberRefusals(problem *Problem) {
	unscheduled := func(c *cell) bool { return c.seen.Scheduled < c.Target || c.runs() && c.overdue }
	unresolved := problem != nil || len(filter(p.sites, p.serves)) < p.wanted ||
		slices.ContainsFunc(p.sites, func(s *site) bool { return s.some(unscheduled) })
	for _, s := range p.sites {
		for _, u := range p.units {
			c := s.cell(u)
			c.Refused = unresolved && (c.Refused || p.maySpill(u) && !s.staysWithData && c.refuses())
		}
	}
}
