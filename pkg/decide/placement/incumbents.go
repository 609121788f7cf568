package placement

import "nave.dev/nave/api/v1alpha1"

// amongIncumbents decides on the clusters that have a share, and reports whether the rest of the fleet would have made no
// difference. That is the usual case once a count is filled, when a report from one cluster should not cost a look at all.
func amongIncumbents(fleet Fleet, request Request) (Decision, bool) {
	// A division is left out: it remembers more of its overflow while any cluster is barred.
	if request.Placement.Count == nil || len(request.Current) == 0 || modeOf(&request) != v1alpha1.ReplicaModeDuplicate {
		return Decision{}, false
	}
	incumbents := make([]*Cluster, 0, len(request.Current))
	for _, c := range fleet.Clusters {
		current, has := request.Current[c.Name]
		if !has {
			continue
		}
		// The cluster that it stands in for may have no share.
		if current.Share.StandsInFor != "" {
			return Decision{}, false
		}
		incumbents = append(incumbents, c)
	}
	fleet.Clusters = incumbents
	p := newPlan(fleet, request)
	decision := p.decide()
	// A problem also tells of the clusters that were passed over.
	return decision, !p.vacancy && decision.Problem == nil
}
