package decide

import (
	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/usage"
)

// TallyUsage adds up one resource's Assignments. Those that are to be removed count too, since a silent cluster still runs them.
func (s *Situation) TallyUsage(tally *usage.Tally, assignments map[string]*Assignment) {
	for name, stored := range assignments {
		if cluster := s.cluster(name); cluster != nil {
			tally.Add(stored.Status.Usage, !cluster.Ready)
		}
	}
}

func (s *Situation) usageOf(assignments map[string]*Assignment) *v1alpha1.UsageStatus {
	var tally usage.Tally
	s.TallyUsage(&tally, assignments)
	return tally.Status()
}
