package placement

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"nave.dev/nave/pkg/schedule"
)

// bar is why a cluster takes no new replicas.
type bar uint8

const (
	notBarred bar = iota
	barSilent
	barCordoned
	barTainted
	barRecovering
	barNamespace
	barUnreadable
	barUnknownMode
)

// cause is why a cluster loses its share.
type cause uint8

const (
	noCause cause = iota
	causeUnmatched
	causeNamespace
	causeTaint
	causeFailed
)

// assess works out a cluster's standing: whether it takes new replicas, and whether it may keep those it has.
func (p *plan) assess(s *site) {
	evicted := p.assessTaints(s)
	admitted := s.admits(&p.request)
	switch {
	case !s.Ready:
		s.bar = barSilent
	case s.cordoned && !evicted && !p.request.Demand.WatchesOnly:
		s.bar = barCordoned
	case s.taint != nil:
		s.bar = barTainted
	case !admitted:
		s.bar = barNamespace
	case s.unreadable && !p.request.ClusterScoped:
		s.bar = barUnreadable
	case !p.knownMode():
		s.bar = barUnknownMode
	}
	switch {
	case p.frozen != nil:
	case !admitted:
		s.cause = causeNamespace
	case !s.matches:
		s.cause = causeUnmatched
	case s.dismissed:
		s.cause = causeTaint
	case evicted && s.anchored:
		s.pinned = true
	case evicted:
		s.cause = causeTaint
	case p.failed(s):
		s.cause = causeFailed
		if s.open() {
			s.bar = barRecovering
		}
	}
}

// assessTaints notes the gravest taint that is not tolerated for good, and reports whether it evicts by now.
func (p *plan) assessTaints(s *site) (evicted bool) {
	for i := range s.taints {
		t := &s.taints[i]
		period, forGood := p.tolerance(*t)
		switch {
		case forGood:
		case t.Effect == corev1.TaintEffectPreferNoSchedule:
			s.rank.avoided = true
		case isDrain(*t) && p.request.AddOn():
			s.taint, s.dismissed = t, s.drainsAll && p.outstayed(s, t, period) && (p.request.Busy == nil || !p.request.Busy(s.Name))
			if s.dismissed {
				return true
			}
		case t.Effect == corev1.TaintEffectNoExecute && p.outstayed(s, t, period):
			s.taint = t
			return true
		case s.taint == nil:
			s.taint = t
		}
	}
	return false
}

func (p *plan) outstayed(s *site, t *taint, period time.Duration) bool {
	return period == 0 || s.was.Active && !t.added.IsZero() && p.reached(t.added.Add(period))
}

// failed reports whether a cluster's share belongs elsewhere because it is not Ready, or has not been for long.
func (p *plan) failed(s *site) bool {
	switch {
	case !p.mayFailOver || s.anchored || !p.hasDestination():
		return false
	case s.wasFailed:
		return !s.Ready || !p.reached(s.since.Add(failbackAfter))
	case s.Ready || !s.was.Active || p.fleet.MostlySilent:
		return false
	default:
		return p.reached(p.failoverAt(s))
	}
}

// hasDestination is false if every matching cluster has a whole copy already.
func (p *plan) hasDestination() bool { return p.divided || p.count > 0 }

func (p *plan) failoverAt(s *site) time.Time {
	// A stranded share has had its period under an earlier hub, and a restart must not take that verdict back.
	if s.since.Before(p.fleet.WatchedSince) && !s.was.Stranded {
		return p.fleet.WatchedSince.Add(p.after)
	}
	return s.since.Add(p.after)
}

// reached reports whether a deadline has come, and otherwise asks for another decision then.
func (p *plan) reached(deadline time.Time) bool {
	return schedule.Reached(&p.recheckAt, deadline, p.request.Now)
}

// returning says that a cluster's failover ends with this decision.
func (p *plan) returning(s *site) bool {
	return p.failsBack && p.frozen == nil && s.wasFailed && s.Ready && s.cause == noCause
}
