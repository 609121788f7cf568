package placement

import (
	"cmp"
	"fmt"
	"slices"

	"nave.dev/nave/pkg/decide/placement/internal/room"
	"nave.dev/nave/pkg/text"
)

// problem returns the most pressing way in which the placement is not met, or nil.
func (p *plan) problem() *Problem {
	if p.frozen != nil {
		p.waiting = p.waiting || p.onlyWhatFits()
		return p.frozen
	}
	shortage := p.lackOfClusters()
	if shortage == nil || shortage.Reason == ReasonNotEnoughClusters {
		shortage = both(p.lackOfReplicas(), shortage)
	}
	if shortage != nil && shortage.Reason == ReasonNoCapacity {
		p.waiting = true
	}
	stuck := filter(p.sites, p.cannotLeave)
	if len(stuck) == 0 {
		return shortage
	}
	message := "work cannot move, because it has no destination: " + list(stuck, func(s *site) string { return s.Name + " " + p.whyLeave(s) })
	if shortage == nil {
		shortage = p.lackOfDestination(stuck)
	}
	return both(&Problem{ReasonNoDestination, message}, shortage)
}

// both joins two problems, either of which may be nil, under the first one's reason.
func both(first, second *Problem) *Problem {
	if first == nil || second == nil {
		return cmp.Or(first, second)
	}
	return &Problem{first.Reason, first.Message + "; " + second.Message}
}

// nothingMatches is worded alike whether or not some cluster that is closed to the namespace would match.
func (p *plan) nothingMatches() *Problem {
	open := p.request.OpenClusters(p.fleet.Clusters)
	message := "no cluster that admits this namespace matches the placement"
	if p.request.ClusterScoped {
		message = "no cluster matches the placement"
	} else if len(open) == 0 {
		message = "no cluster admits this namespace; the hub's administrator can add a cluster, or change a SpokeCluster's namespaceSelector"
	}
	if misses := p.match.Misses(open); misses != "" {
		message += ": " + misses
	}
	return &Problem{ReasonNoMatchingCluster, message}
}

// cannotLeave says that a cluster keeps work that does not belong there.
func (p *plan) cannotLeave(s *site) bool {
	return s.stranded && !s.chosen || slices.ContainsFunc(p.units, func(u *unit) bool { return p.misplaced(s, u) })
}

func (p *plan) misplaced(s *site, u *unit) bool {
	c := s.cell(u)
	return u.divided && c.targeted() && (!c.hosts || s.weight == 0 && s.Ready && !p.someStayWithData)
}

// lackOfClusters reports a count that is not reached, or that no cluster at all is chosen.
func (p *plan) lackOfClusters() *Problem {
	chosen := len(filter(p.sites, func(s *site) bool { return s.chosen }))
	if chosen >= max(p.wanted, 1) {
		return nil
	}
	if misfits := filter(p.sites, func(s *site) bool { return s.misfit != nil && !s.chosen }); len(misfits) > 0 {
		return &Problem{ReasonNoCapacity, fmt.Sprintf("%d of %s found; on the unchosen cluster with the most room, %s",
			chosen, text.Count(max(p.wanted, 1), "cluster"), nearestMiss(misfits)+limitsOf(misfits))}
	}
	unusable := filter(p.sites, func(s *site) bool { return s.matches && !s.chosen })
	if chosen == 0 {
		return &Problem{ReasonClustersUnavailable, "no matching cluster takes new work" + p.causes(unusable)}
	}
	message := fmt.Sprintf("count is %d, but only %s can be used", p.count, text.Count(chosen, "matching cluster"))
	return &Problem{ReasonNotEnoughClusters, message + p.causes(unusable)}
}

// nearestMiss describes the lack of room on the clusters that came closest.
func nearestMiss(sites []*site) string {
	best := slices.MaxFunc(sites, func(a, b *site) int { return cmp.Compare(a.misfit.fits, b.misfit.fits) }).misfit
	var left room.Nodes
	for _, s := range sites {
		if m := s.misfit; m.name == best.name && m.fits == best.fits {
			left = append(left, m.before.Take(m.pod, m.fits)...)
		}
	}
	return fmt.Sprintf("%s has room for %d of %s: %s", best.name, best.fits, text.Count(best.needed, "replica"), left.Shortage(best.pod))
}

// lackOfReplicas reports the first unit that has fewer replicas than it asks for.
func (p *plan) lackOfReplicas() *Problem {
	for _, u := range p.units {
		missing, candidates := p.missing(u)
		if missing == 0 {
			continue
		}
		what := fmt.Sprintf("%s lacks %d of %s", u.Name, missing, text.Count(u.Replicas, "replica"))
		if !u.divided && len(candidates) > 0 {
			what += " on " + list(candidates, func(s *site) string { return s.Name })
		}
		return p.obstacle(u, what, candidates)
	}
	return nil
}

// missing returns how many replicas a unit lacks; for a whole unit, on the cluster that lacks most. The candidates are the
// clusters that would take more if they had room.
func (p *plan) missing(u *unit) (missing int32, candidates []*site) {
	var sum, most int32
	for _, s := range p.sites {
		c := s.cell(u)
		sum, most = sum+c.Target, max(most, c.Target)
		if !u.divided && c.grows && c.Target < u.Replicas {
			missing, candidates = max(missing, u.Replicas-c.Target), append(candidates, s)
		}
	}
	switch {
	case !u.divided:
		return max(missing, u.Replicas-most), candidates
	case sum == u.Replicas:
		return 0, nil
	default:
		return u.Replicas - sum, p.takers(u)
	}
}

// takers returns the clusters that would take more of a divided unit if they had room.
func (p *plan) takers(u *unit) []*site {
	return filter(p.sites, func(s *site) bool { return s.cell(u).grows && s.weight > 0 && !s.cell(u).refuses() })
}

// lackOfDestination says why no other cluster takes the divided replicas of some sites.
func (p *plan) lackOfDestination(stuck []*site) *Problem {
	for _, u := range p.units {
		if slices.ContainsFunc(stuck, func(s *site) bool { return p.misplaced(s, u) }) {
			return p.obstacle(u, u.Name+" cannot move", p.takers(u))
		}
	}
	return nil
}

// obstacle says what keeps a unit from growing: the lack of room on the candidates or, if there are no candidates, why each
// matching cluster takes no more.
func (p *plan) obstacle(u *unit, what string, candidates []*site) *Problem {
	if len(candidates) == 0 {
		matching := filter(p.sites, func(s *site) bool { return s.matches })
		return &Problem{ReasonClustersUnavailable, what + ": no matching cluster takes more" + p.causes(matching)}
	}
	var left room.Nodes
	for _, s := range candidates {
		left = append(left, p.freeFor(s, nil)...)
	}
	return &Problem{ReasonNoCapacity, what + ": " + left.Shortage(u.pod) + limitsOf(candidates)}
}

// causes ends a message with why each cluster takes no more. It skips the clusters whose work cannot leave, because the problem
// begins with those.
func (p *plan) causes(sites []*site) string {
	sites = filter(sites, func(s *site) bool { return !p.cannotLeave(s) })
	if len(sites) == 0 {
		return ""
	}
	return ": " + list(sites, func(s *site) string { return s.Name + " " + p.whyNoMore(s) })
}
