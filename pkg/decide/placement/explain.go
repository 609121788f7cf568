package placement

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"nave.dev/nave/pkg/assignment"
)

func (p *plan) verdicts(decision Decision) []Verdict {
	sites := make(map[string]*site, len(p.sites))
	for _, s := range p.sites {
		sites[s.Name] = s
	}
	verdicts := make([]Verdict, len(p.fleet.Clusters))
	for i, c := range p.fleet.Clusters {
		share := decision.Shares[c.Name]
		v := Verdict{Cluster: c.Name, Chosen: share.Active && !share.Leaving}
		switch s := sites[c.Name]; {
		case c.Leaving:
			v.Reason = "is leaving the fleet"
		case share.Active:
			v.Reason = p.explainShare(s, share)
		case s != nil && s == p.successor:
			v.Reason = "is next, but " + p.handover
		case p.frozen != nil && p.frozen.Reason == ReasonInvalidPlacement:
			v.Reason = "the placement is invalid"
		case s == nil || !s.matches:
			v.Reason = p.explainMismatch(c)
		default:
			v.Reason = p.explainAbsence(s)
		}
		verdicts[i] = v
	}
	slices.SortFunc(verdicts, func(a, b Verdict) int { return cmp.Compare(a.Cluster, b.Cluster) })
	return verdicts
}

func (p *plan) explainMismatch(c *Cluster) string {
	switch {
	case !c.admits(&p.request):
		return notAdmitted
	case !c.openTo(&p.request):
		return "has an invalid namespaceSelector"
	case p.match.names != nil && !p.match.names.Has(c.Name):
		return "is not in placement.clusters"
	case p.frozen != nil:
		// A Session's status quotes the verdicts on its pool's clusters, and not the problem.
		return "does not match the selector " + p.match.selector.String() + p.match.nearestLabel(c)
	}
	return "does not match the selector " + p.match.selector.String()
}

func (p *plan) explainShare(s *site, share assignment.Share) string {
	parts := []string{p.explainReplicas(s)}
	if p.byWeight() && p.divided && s.chosen && p.frozen == nil {
		parts = append(parts, fmt.Sprintf("weight %d", s.weight))
	}
	if s.rank.preference > 0 {
		parts = append(parts, fmt.Sprintf("preference %d", s.rank.preference))
	}
	if share.StandsInFor != "" {
		parts = append(parts, "stands in for "+share.StandsInFor)
	}
	if remark := cmp.Or(share.Note, p.explainWait(s), p.explainLimit(s)); remark != "" {
		parts = append(parts, remark)
	}
	if share.Note == "" && s.staysWithData && p.hasDestination() {
		parts = append(parts, "does not move by itself, because of "+s.data)
	}
	if !s.Ready && s.chosen && p.frozen == nil && !p.awaitsFence(s) {
		parts = append(parts, p.explainFailover(s))
	}
	return strings.Join(parts, "; ")
}

func (p *plan) explainReplicas(s *site) string {
	var parts []string
	for _, u := range p.units {
		c := s.cell(u)
		part := fmt.Sprintf("%d of %d %s", c.Replicas, u.Replicas, u.Name)
		if c.Replicas > c.Target {
			part += fmt.Sprintf(" (%d until replaced)", c.Replicas-c.Target)
		} else if c.Overflow > 0 {
			part += fmt.Sprintf(" (%d taken over from other clusters)", c.Overflow)
		}
		parts = append(parts, part+explainBounds(c))
	}
	return "runs " + cmp.Or(strings.Join(parts, ", "), "a copy")
}

// explainBounds says where an autoscaler has gone beyond the lower bound, and why its bounds are not those that the cluster's
// weight gives it.
func explainBounds(c *cell) (remarks string) {
	if c.wanted > c.Replicas {
		remarks += fmt.Sprintf(" (autoscaled to %d)", c.wanted)
	}
	if c.Floor.Replicas > 0 {
		remarks += fmt.Sprintf(" (at least %d for now, with the load of %s)", c.Floor.Replicas, c.Floor.For)
	}
	if c.BoundShift > 0 {
		remarks += fmt.Sprintf(" (up to %d, of which %d are borrowed)", c.MaxReplicas, c.BoundShift)
	} else if c.BoundShift < 0 {
		remarks += fmt.Sprintf(" (up to %d, with %d more lent out)", c.MaxReplicas, -c.BoundShift)
	}
	return remarks
}

// explainWait says what replicas that the cluster cannot start yet are waiting for, if any are.
func (p *plan) explainWait(s *site) string {
	for _, u := range p.units {
		c := s.cell(u)
		switch {
		case c.overdue || c.PendingSince == 0 || !s.Ready:
		case s.AwaitsNode(c.seen):
			left := time.Unix(c.PendingSince, 0).Add(s.autoscaler.timeout).Sub(p.request.Now)
			return fmt.Sprintf("%s waits up to %s more for the node autoscaler", u.Name, left.Round(time.Second))
		case c.seen.OverQuota > 0:
			return u.Name + " waits for a ResourceQuota"
		}
	}
	return ""
}

// explainLimit says why a chosen cluster could take no more, if it could not.
func (p *plan) explainLimit(s *site) string {
	if !s.open() {
		return p.whyNoMore(s) + ", so it gets no more"
	}
	for _, u := range p.units {
		c := s.cell(u)
		if !c.grows || c.Target == u.Replicas {
			continue
		}
		if c.refuses() && c.seen.OverQuota > 0 {
			return "a ResourceQuota refuses " + u.Name
		} else if c.refuses() {
			return "could not schedule " + u.Name
		}
		if free := p.freeFor(s, nil); free.Fit(u.pod) == 0 && (s.measured || p.onlyWhatFits()) {
			return fmt.Sprintf("no room for more of %s: %s", u.Name, free.Shortage(u.pod)) + s.remark()
		}
	}
	return ""
}

func (p *plan) explainFailover(s *site) string {
	switch {
	case !p.hasDestination():
		return "no failover, since every matching cluster has a copy"
	case s.staysWithData:
		return "no failover for work that may hold data"
	case !p.mayFailOver:
		return "failover.mode is Never"
	case p.fleet.MostlySilent:
		return "no failover while most clusters are silent"
	default:
		return "fails over in " + p.failoverAt(s).Sub(p.request.Now).Round(time.Second).String()
	}
}

// explainAbsence says why a matching cluster has no share.
func (p *plan) explainAbsence(s *site) string {
	switch {
	case !s.open() || s.cause != "" || p.weightless(s) || s.some((*cell).refuses):
		return p.whyNoMore(s)
	case p.resting():
		return "there are no replicas to place"
	case !s.chosen:
		return p.explainPassedOver(s)
	case p.lead != nil && s.measured && p.try(s, minimumShare) != nil:
		return p.explainPassedOver(s)
	case p.explainLimit(s) != "":
		return p.explainLimit(s)
	case p.leadIsSpent():
		return fmt.Sprintf("a cluster is used only if each divided workload gets a replica there, and %s has only %d; "+
			"scale it up, or write a divide that leaves it out", p.lead.Name, p.lead.Replicas)
	case p.byWeight():
		return fmt.Sprintf("weight %d; all replicas are placed on other clusters", s.weight)
	default:
		return fmt.Sprintf("preference %d; all replicas are placed on other clusters", s.rank.preference)
	}
}

func (p *plan) explainPassedOver(s *site) string {
	if s.misfit == nil {
		s.misfit = p.try(s, minimumShare)
	}
	if s.misfit != nil {
		return nearestMiss([]*site{s}) + s.remark()
	}
	parts := []string{fmt.Sprintf("is not needed: other clusters fill the count of %d", p.wanted)}
	if len(p.prefer) > 0 {
		parts = append(parts, fmt.Sprintf("preference %d", s.rank.preference))
	}
	if s.rank.avoided {
		parts = append(parts, "has a PreferNoSchedule taint")
	}
	for _, key := range p.spreadBy {
		if value, ok := s.Labels[key]; ok {
			parts = append(parts, key+"="+value)
		} else {
			parts = append(parts, "has no label "+key)
		}
	}
	return strings.Join(parts, "; ")
}
