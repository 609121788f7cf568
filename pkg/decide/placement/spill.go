package placement

import (
	"cmp"
	"slices"
	"time"
)

// quotaPatience is how long replicas wait for a quota, since their controller tries again only after a back-off.
const quotaPatience = 30 * time.Second

// maxRefusals is how many clusters may fail to schedule a unit, while no other manages to, before the pod is taken to
// be at fault. It keeps a pod that no scheduler takes from touring a large fleet.
const maxRefusals = 5

// timeWait decides whether the replicas that a cluster cannot start have waited long enough. Without a report on the present
// share, a wait that has begun goes on.
func (p *plan) timeWait(s *site, u *unit, reported bool) {
	l := s.slot(u)
	var patience time.Duration
	switch {
	case !s.was.Active:
		return
	case !reported:
		l.PendingSince = l.was.PendingSince
		return
	case l.seen.Unschedulable == 0 && l.seen.OverQuota == 0:
		return
	case l.Refused || !p.maySpill(u):
	case s.AwaitsNode(l.seen):
		patience = s.autoscaler.timeout
	case l.seen.Unschedulable == 0:
		patience = quotaPatience
	}
	l.PendingSince, l.overdue = l.was.PendingSince, patience == 0
	if patience > 0 {
		l.PendingSince = cmp.Or(l.PendingSince, p.request.Now.Unix())
		l.overdue = l.ran() && p.reached(time.Unix(l.PendingSince, 0).Add(patience))
	}
}

// restartWaits gives replicas that join a wait the whole of it, and ends the wait of those that have gone.
func (p *plan) restartWaits() {
	for _, s := range p.sites {
		for i := range s.slots {
			switch l := &s.slots[i]; {
			case !l.runs():
				l.PendingSince = 0
			case l.PendingSince != 0 && !l.overdue && l.Replicas > l.was.Replicas:
				l.PendingSince = p.request.Now.Unix()
			}
		}
	}
}

// allowSpills decides for each unit whether its unschedulable replicas may try another cluster.
func (p *plan) allowSpills() {
	for _, u := range p.units {
		refusals, works := 0, false
		for _, s := range p.sites {
			if l := s.slot(u); l.refuses() {
				refusals++
			} else if l.seen.Scheduled > 0 && l.was.Target > 0 {
				works = true
			}
		}
		u.spills = p.maySpill(u) && p.frozen == nil && (works || refusals < maxRefusals)
	}
}

// maySpill says that there can be another cluster to try. An anchored share never does, since a pod that is unschedulable now
// may have written data before.
func (p *plan) maySpill(u *unit) bool { return u.divided || p.count > 0 }

// refuses says that the cluster could not schedule the unit, whatever its capacity suggests.
func (l *slot) refuses() bool { return l.Refused || l.overdue }

// stuck says that some of the unit's replicas here should try another cluster.
func (s *site) stuck(u *unit) bool {
	l := s.slot(u)
	return u.spills && !s.anchored && s.Ready && l.overdue && l.seen.Scheduled < l.was.Replicas
}

// rememberRefusals marks the clusters that could not schedule a unit, until every replica has a node and any
// count is full. No replica goes to such a cluster for its room, so spilling ends. Afterwards nothing is left to
// place, so forgetting moves nothing.
func (p *plan) rememberRefusals(problem *Problem) {
	unscheduled := func(l *slot) bool { return l.seen.Scheduled < l.Target || l.runs() && l.overdue }
	unresolved := problem != nil || len(filter(p.sites, p.serves)) < p.wanted ||
		slices.ContainsFunc(p.sites, func(s *site) bool { return s.some(unscheduled) })
	for _, s := range p.sites {
		for _, u := range p.units {
			l := s.slot(u)
			l.Refused = unresolved && (l.Refused || p.maySpill(u) && !s.anchored && l.refuses())
		}
	}
}
