package placement

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nave.dev/nave/pkg/hold"
	"nave.dev/nave/pkg/schedule"
)

const (
	notReady    = "is not Ready"
	notAdmitted = "does not admit this namespace"
)

// assess works out whether a cluster takes new replicas (bar), and whether it loses those that it has (cause).
func (p *plan) assess(s *site) {
	evicted := p.assessTaints(s)
	admitted := s.admits(&p.request)
	switch {
	case s.Fenced:
		s.bar = "is not Ready, and is fenced"
	case !s.Ready:
		s.bar = notReady
	case s.unlifted && !p.request.Demand.WatchesOnly:
		s.bar = "was fenced, and has not yet confirmed that its old copies are gone"
	case s.cordoned && !evicted && !p.request.Demand.WatchesOnly:
		s.bar = "is cordoned"
	case s.taint != nil:
		s.bar = s.taint.phrase()
	case !admitted:
		s.bar = notAdmitted
	case s.unreadable && !p.request.ClusterScoped:
		s.bar = "has an invalid namespaceSelector"
	case !p.knownMode():
		s.bar = "waits for a valid placement"
	case p.request.NoGrowth != "" && s.was.Active:
		s.bar = p.request.NoGrowth
	case !s.was.Active:
		p.assessNewcomer(s)
	}
	switch {
	case p.frozen != nil:
	case !admitted:
		s.cause = notAdmitted
	case !s.matches:
		s.cause = "does not match the placement"
	case s.drainedAddOn:
		s.cause = s.taint.phrase()
	case evicted && s.staysWithData:
		s.pinned = true
	case evicted:
		s.cause = s.taint.phrase()
	case p.hasFailed(s):
		s.failed, s.cause = true, notReady
		if s.Ready {
			s.cause = "failed, and has been Ready for less than a minute"
		}
		s.bar = cmp.Or(s.bar, s.cause)
	}
}

// assessNewcomer bars a cluster that has no share, and could not be given the content now. Work that goes to every matching
// cluster has no other to go to, so it chooses a held cluster all the same, and waits for it.
func (p *plan) assessNewcomer(s *site) {
	if p.hasDestination() && !p.request.Demand.WatchesOnly && !s.listsOrphan(p.request.Key) {
		s.held = s.Holds.At(p.request.Now)
	}
	if s.held != nil {
		s.bar = s.held.Message
		schedule.BringForward(&p.recheckAt, s.held.Until)
	} else if p.request.Unable != nil {
		s.bar = p.request.Unable(s.Cluster)
	}
}

// heldBack returns the held clusters that would otherwise get work, and words a shortage of clusters as a wait for them.
func (p *plan) heldBack(problem *Problem) (map[string]*hold.Hold, *Problem) {
	sites := filter(p.sites, func(s *site) bool { return s.held != nil && s.matches && !p.weightless(s) })
	if len(sites) == 0 || p.frozen != nil || (problem == nil && (p.count > 0 || !p.byWeight())) {
		return nil, problem
	}
	held := map[string]*hold.Hold{}
	for _, s := range sites {
		held[s.Name] = s.held
	}
	if problem != nil && slices.Contains([]string{ReasonClustersUnavailable, ReasonNotEnoughClusters, ReasonNoDestination}, problem.Reason) {
		problem = &Problem{string(sites[0].held.Reason), problem.Message}
	}
	return held, problem
}

// assessTaints sets s.taint to the most severe taint that is not tolerated indefinitely, and reports whether that taint
// evicts the share by now.
func (p *plan) assessTaints(s *site) (evicted bool) {
	for i := range s.taints {
		t := &s.taints[i]
		period, forGood := p.tolerance(*t)
		switch {
		case forGood:
		case t.Effect == corev1.TaintEffectPreferNoSchedule:
			s.rank.avoided = true
		case isDrain(*t) && p.request.AddOn():
			s.taint, s.drainedAddOn = t, s.drainsAll && p.toleranceOver(s, t, period) && (p.request.Busy == nil || !p.request.Busy(s.Name))
			if s.drainedAddOn {
				return true
			}
		case t.Effect == corev1.TaintEffectNoExecute && p.toleranceOver(s, t, period):
			s.taint = t
			return true
		case s.taint == nil:
			s.taint = t
		}
	}
	return false
}

// toleranceOver reports whether the time for which a NoExecute taint is tolerated has passed.
func (p *plan) toleranceOver(s *site, t *taint, period time.Duration) bool {
	return period == 0 || s.was.Active && !t.added.IsZero() && p.reached(t.added.Add(period))
}

// hasFailed reports whether a cluster's share belongs elsewhere: the cluster is fenced, has not been Ready for failover.after,
// or has failed over and has not yet been Ready again for failbackAfter.
func (p *plan) hasFailed(s *site) bool {
	switch {
	case !p.mayFailOver || s.staysWithData || !p.hasDestination():
		return false
	case s.wasFailed:
		return !s.Ready || !p.reached(s.since.Add(failbackAfter))
	case s.Ready || !s.was.Active:
		return false
	case s.Fenced:
		return true
	case p.atMostOnce || p.fleet.MostlySilent:
		return false
	default:
		return p.reached(p.failoverAt(s))
	}
}

// hasDestination reports whether a share could move at all. It cannot if every matching cluster already has a copy.
func (p *plan) hasDestination() bool { return p.divided || p.count > 0 }

func (p *plan) failoverAt(s *site) time.Time {
	if s.was.Stranded {
		// An earlier hub has already waited, and a restart must not undo its decision.
		return s.since.Add(p.after)
	}
	return s.FailsAt(p.after, p.fleet.WatchedSince)
}

// reached reports whether a deadline has come, and otherwise asks for another decision then.
func (p *plan) reached(deadline time.Time) bool {
	return schedule.Reached(&p.recheckAt, deadline, p.request.Now)
}

// returning says that a cluster's failover ends with this decision.
func (p *plan) returning(s *site) bool {
	return p.failsBack && p.frozen == nil && s.wasFailed && s.Ready && s.cause == ""
}
