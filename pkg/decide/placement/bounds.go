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
			p.lend(u)
		}
		for _, s := range p.sites {
			c := s.cell(u)
			switch settled := max(c.MaxReplicas, c.Target); {
			case !u.divided && p.autoscales(s, u):
				c.MaxReplicas = u.MaxReplicas
			case c.Replicas > c.Target:
				// The load stays here until the replacements are ready, so the autoscaler keeps its bound until then.
				c.MaxReplicas = max(c.MaxReplicas, min(c.was.MaxReplicas, u.MaxReplicas), c.Replicas)
				c.BoundHeld = c.MaxReplicas - settled
			}
			c.MaxReplicas = max(c.MaxReplicas, c.Replicas)
		}
		p.raiseFloors(u)
	}
}

// autoscales says that a cluster is to have an autoscaler for the unit.
func (p *plan) autoscales(s *site, u *unit) bool {
	return s.cell(u).targeted() || u.Replicas == 0 && (p.serves(s) || s.stranded)
}

func (p *plan) divideBound(u *unit) {
	portions := make([]apportion.Portion, len(p.sites))
	left := u.MaxReplicas
	for i, s := range p.sites {
		if p.autoscales(s, u) {
			portions[i] = apportion.Portion{Weight: max(s.weight, 1), Count: s.cell(u).Target, Limit: u.MaxReplicas}
			left -= portions[i].Count
		}
	}
	apportion.Fill(portions, left)
	for i, s := range p.sites {
		s.cell(u).MaxReplicas = portions[i].Count
	}
}

// DivideBudget divides a disruption budget's minAvailable in proportion to the replicas that it covers on each cluster. Each part
// is below those replicas, so that a node can be drained. The parts may therefore add up to less.
func DivideBudget(minAvailable int32, replicas []int32) []int32 {
	portions := make([]apportion.Portion, len(replicas))
	for i, covered := range replicas {
		portions[i] = apportion.Portion{Weight: covered, Limit: covered - 1}
	}
	apportion.Fill(portions, minAvailable)
	parts := make([]int32, len(portions))
	for i, portion := range portions {
		parts[i] = portion.Count
	}
	return parts
}
