package placement

import "nave.dev/nave/pkg/decide/placement/internal/apportion"

// divideBounds gives each share its part of each autoscaler's upper bound.
func (p *plan) divideBounds() {
	for _, u := range p.units {
		if u.MaxReplicas <= 0 {
			continue
		}
		if u.divided {
			p.divideBound(u)
		}
		for _, s := range p.sites {
			l := s.slot(u)
			switch {
			case !u.divided && p.autoscales(s, u):
				l.MaxReplicas = u.MaxReplicas
			case l.Replicas > l.Target:
				// The load stays here until the replacements are ready.
				l.MaxReplicas = max(l.MaxReplicas, min(l.was.MaxReplicas, u.MaxReplicas))
			}
			l.MaxReplicas = max(l.MaxReplicas, l.Replicas)
		}
	}
}

// autoscales says that a cluster is to have an autoscaler for the unit.
func (p *plan) autoscales(s *site, u *unit) bool {
	return s.slot(u).targeted() || u.Replicas == 0 && (p.serves(s) || s.stranded)
}

func (p *plan) divideBound(u *unit) {
	claims := make([]apportion.Claim, len(p.sites))
	left := u.MaxReplicas
	for i, s := range p.sites {
		if p.autoscales(s, u) {
			claims[i] = apportion.Claim{Weight: max(s.weight, 1), Seats: s.slot(u).Target, Limit: u.MaxReplicas}
			left -= claims[i].Seats
		}
	}
	apportion.Fill(claims, left)
	for i, s := range p.sites {
		s.slot(u).MaxReplicas = claims[i].Seats
	}
}
