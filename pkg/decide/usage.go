package decide

import (
	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/decide/placement"
	"nave.dev/nave/pkg/usage"
)

// TallyUsage adds up one resource's Assignments. It takes those too that are to be removed: what a silent cluster has
// not heard of yet, it still runs.
func TallyUsage(tally *usage.Tally, clusters []*placement.Cluster, assignments map[string]*Assignment) {
	for name, stored := range assignments {
		if cluster := clusterNamed(clusters, name); cluster != nil {
			tally.Add(stored.Status.Usage, !cluster.Ready)
		}
	}
}

func usageOf(clusters []*placement.Cluster, assignments map[string]*Assignment) *v1alpha1.UsageStatus {
	var tally usage.Tally
	TallyUsage(&tally, clusters, assignments)
	return tally.Status()
}
