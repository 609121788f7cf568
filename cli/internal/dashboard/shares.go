package dashboard

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/api/v1alpha1"
)

// share is one cell of the grid.
type share struct {
	v1alpha1.ClusterStatus
	// Failed tells a fault from a wait, which are both not ready.
	Failed bool `json:"failed,omitempty"`
}

// sharesOf takes the clusters that a resource's status lists from there, and the others from their Assignments. Where
// the user may not read those, a page sees that there are fewer shares than the summary counts.
func (m *model) sharesOf(id v1alpha1.ResourceID) map[string]share {
	r := m.resources[id]
	if r == nil {
		return nil
	}
	status, shares := r.source.Status(), map[string]share{}
	for i, listed := range status.Clusters {
		// As a pointer, it would make every share seem to have changed.
		listed.Usage = nil
		// The status lists the failed first.
		shares[listed.Name] = share{listed, i < int(status.Summary.Failed)}
	}
	if len(status.Clusters) >= int(status.Summary.Clusters) {
		return shares
	}
	for name, stored := range m.assignments[id] {
		// With no word on the cluster, its last report cannot be told from a stale one.
		if _, listed := shares[name]; !listed && m.clusters[name] != nil {
			row, failed := stored.Row(status, m.clusters[name].Ready == metav1.ConditionTrue)
			shares[name] = share{row, failed}
		}
	}
	return shares
}

func (m *model) postShares(id v1alpha1.ResourceID) {
	last, next := m.shares[id], m.sharesOf(id)
	for name, s := range last {
		if _, stays := next[name]; !stays {
			post(m, "shares", id.String()+" "+name, s, false)
		}
	}
	for name, s := range next {
		if last[name] != s {
			post(m, "shares", id.String()+" "+name, s, true)
		}
	}
	keep(m.shares, id, next, len(next) > 0)
}
