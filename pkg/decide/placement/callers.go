package placement

import "slices"

// holdForCallers keeps all the replicas of a share that is leaving a cluster to which callers are sent. Once the replacements
// are ready, it marks the share as withdrawing, so that the callers are sent there instead. The share ends when none are left.
//
// Nothing is kept if the callers have nowhere to go, or for a singleton, whose replacement cannot start until it has stopped.
func (p *plan) holdForCallers() {
	scaledToZero := p.idle && len(p.units) > 0
	if p.atMostOnce || scaledToZero || !slices.ContainsFunc(p.sites, p.serves) {
		return
	}
	for _, s := range p.sites {
		if !s.Ready || !s.was.Active || p.serves(s) || s.stranded {
			continue
		}
		// A withdrawal goes on if a replacement is unready for a moment, or its wait would start again each time.
		s.withdrawing = s.was.Withdrawing && p.active(s)
		if s.callers == "" {
			continue
		}
		s.withdrawing, s.keepsCopy = s.withdrawing || !p.active(s), true
		for _, u := range p.units {
			c := s.cell(u)
			c.Replicas = max(c.Replicas, min(c.was.Replicas, u.Replicas))
		}
	}
}
