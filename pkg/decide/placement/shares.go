package placement

import (
	"slices"

	"nave.dev/nave/pkg/assignment"
)

// active says that a cluster runs something after this decision.
func (p *plan) active(s *site) bool {
	return p.serves(s) || s.stranded || s.some((*cell).runs) || s.keepsCopy && !p.divided || s.withdrawing
}

func (p *plan) leaving(s *site) bool { return p.active(s) && !p.serves(s) && !s.stranded }

// shares returns the shares to store, by cluster. A cluster that runs nothing has a share only if something must be
// remembered about it: a failover, a refusal, lent replicas or its successor.
func (p *plan) shares() map[string]assignment.Share {
	stored := filter(p.sites, func(s *site) bool { return p.active(s) || p.failedOver(s) || p.remembered(s) || s.successor != "" })
	shares := make(map[string]assignment.Share, len(stored))
	units := make([]assignment.UnitShare, 0, len(stored)*len(p.units))
	for _, s := range stored {
		share := assignment.Share{Active: p.active(s), Leaving: p.leaving(s), Withdrawing: s.withdrawing, FailedOver: p.failedOver(s)}
		if share.Active {
			share.Stranded, share.Note, share.StandsInFor = s.stranded && !s.chosen, p.note(s), s.standsInFor
		}
		if s.successor != "" {
			share.Successor, share.StandsInFor = s.successor, p.successor.standsInFor
		}
		if s.some((*cell).refused) {
			share.RefusedRevision = p.request.Revision
		}
		start := len(units)
		for i := range s.cells {
			if c := &s.cells[i]; share.Active || c.remembers() {
				c.Name = p.request.Demand.Units[i].Name
				units = append(units, c.UnitShare)
			}
		}
		if len(units) > start {
			share.Units = slices.Clip(units[start:])
		}
		shares[s.Name] = share
	}
	return shares
}

func (c *cell) refused() bool { return c.Refused }

func (c *cell) remembers() bool { return c.Refused || c.Lent > 0 }

func (p *plan) remembered(s *site) bool {
	return (s.matches || p.frozen != nil) && s.some((*cell).remembers)
}

// failedOver reports whether to store that a cluster has failed over. A failed cluster that lost nothing, because there was
// no destination, has not. So it is in full use as soon as it returns, with no wait for failback.
func (p *plan) failedOver(s *site) bool {
	if p.frozen != nil {
		return s.was.FailedOver
	}
	lost := func(c *cell) bool { return c.Target < c.was.Target }
	return s.failed && (s.wasFailed || !s.stranded || s.some(lost))
}
