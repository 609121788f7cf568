package dashboard

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/api/v1alpha1"
)

// share is one cluster's part of a resource, and one cell of the page's grid.
type share struct {
	v1alpha1.ClusterStatus
	// Failed tells a failed share from a share that is not ready yet.
	Failed bool `json:"failed,omitempty"`
}

// sharesOf reads the shares from the resource's status, and those that did not fit in the status from their Assignments.
// If the user may not read Assignments, the page finds fewer shares than the summary counts, and says so.
func (m *model) sharesOf(id v1alpha1.ResourceID) map[string]share {
	r := m.resources[id]
	if r == nil {
		return nil
	}
	status, shares := r.status, map[string]share{}
	for i, listed := range status.Clusters {
		// Shares are compared with ==, so this pointer would make every share seem to have changed.
		listed.Usage = nil
		// The status lists the failed clusters first.
		shares[listed.Name] = share{listed, i < int(status.Summary.Failed)}
	}
	if len(status.Clusters) >= int(status.Summary.Clusters) {
		return shares
	}
	for name, stored := range m.assignments[id] {
		// Without the SpokeCluster, it is not known whether the report is stale.
		if _, listed := shares[name]; !listed && m.clusters[name] != nil {
			row, failed := stored.Row(status, m.clusters[name].Ready == metav1.ConditionTrue)
			shares[name] = share{row, failed}
		}
	}
	return shares
}

func (m *model) refreshShares(id v1alpha1.ResourceID) {
	last, next := m.shares[id], m.sharesOf(id)
	for name, s := range last {
		if _, stays := next[name]; !stays {
			setDocument(m, "shares", id.String()+" "+name, s, false)
		}
	}
	for name, s := range next {
		if last[name] != s {
			setDocument(m, "shares", id.String()+" "+name, s, true)
		}
	}
	setOrDelete(m.shares, id, next, len(next) > 0)
}
