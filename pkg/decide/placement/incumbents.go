package placement

import "nave.dev/nave/api/v1alpha1"

// amongIncumbents is a shortcut for a count of whole copies. It decides with only the clusters that have a share, and
// reports whether that decision is final, because the rest of the fleet could make no difference. That is usual once the
// count is filled, so a report from one cluster does not cost a look at every cluster.
func amongIncumbents(fleet Fleet, request Request) (Decision, bool) {
	// Divided replicas cannot take the shortcut, because rememberOverflow depends on every matching cluster.
	if request.Placement.Count == nil || len(request.Current) == 0 || modeOf(&request) != v1alpha1.ReplicaModeDuplicate {
		return Decision{}, false
	}
	incumbents := make([]*Cluster, 0, len(request.Current))
	for _, c := range fleet.Clusters {
		current, has := request.Current[c.Name]
		if !has {
			continue
		}
		// Failback needs the failed cluster, which may have no share.
		if current.Share.StandsInFor != "" {
			return Decision{}, false
		}
		incumbents = append(incumbents, c)
	}
	fleet.Clusters = incumbents
	p := newPlan(fleet, request)
	decision := p.decide()
	// A problem's message names clusters without a share too.
	return decision, !p.vacancy && decision.Problem == nil
}
