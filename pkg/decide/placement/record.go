package placement

import (
	"slices"

	"nave.dev/nave/pkg/assignment"
)

// active says that a cluster runs something after this decision.
func (p *plan) active(s *site) bool {
	return p.serves(s) || s.stranded || s.some((*slot).runs) || s.keepsCopy && !p.divided
}

func (p *plan) leaving(s *site) bool { return p.active(s) && !p.serves(s) && !s.stranded }

// shares returns what there is to run or to remember, by cluster.
func (p *plan) shares() map[string]assignment.Share {
	recorded := filter(p.sites, func(s *site) bool { return p.active(s) || p.failedOver(s) || p.remembered(s) })
	shares := make(map[string]assignment.Share, len(recorded))
	units := make([]assignment.UnitShare, 0, len(recorded)*len(p.units))
	for _, s := range recorded {
		share := assignment.Share{Active: p.active(s), Leaving: p.leaving(s), FailedOver: p.failedOver(s)}
		if share.Active {
			share.Stranded, share.Note, share.StandsInFor = s.stranded && !s.chosen, p.note(s), s.standsInFor
		}
		if s.some((*slot).refused) {
			share.RefusedRevision = p.request.Revision
		}
		start := len(units)
		for i := range s.slots {
			if l := &s.slots[i]; share.Active || l.remembers() {
				l.Name = p.request.Demand.Units[i].Name
				units = append(units, l.UnitShare)
			}
		}
		if len(units) > start {
			share.Units = slices.Clip(units[start:])
		}
		shares[s.Name] = share
	}
	return shares
}

func (l *slot) refused() bool { return l.Refused }

func (l *slot) remembers() bool { return l.Refused || l.Lent > 0 }

func (p *plan) remembered(s *site) bool {
	return (s.matches || p.frozen != nil) && s.some((*slot).remembers)
}

// failedOver is false for a failed cluster that has lost nothing for want of a destination, so that it is in full
// use again as soon as it returns.
func (p *plan) failedOver(s *site) bool {
	if p.frozen != nil {
		return s.was.FailedOver
	}
	lost := func(l *slot) bool { return l.Target < l.was.Target }
	return s.cause == causeFailed && (s.wasFailed || !s.stranded || s.some(lost))
}
