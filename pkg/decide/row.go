package decide

import (
	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/decide/placement"
)

// Row returns what a resource's status would list for an Assignment that runs, had it room for every cluster, and
// whether its summary counts that cluster as failed. It does not need the payload.
func (a *Assignment) Row(status *v1alpha1.FleetStatus, clusterReady bool) (_ v1alpha1.ClusterStatus, faulty bool) {
	cluster := &placement.Cluster{Name: a.Cluster(), Ready: clusterReady}
	r := (&pass{status: status}).rowOf(&slot{cluster: cluster, share: a.Record.Share, stored: a, order: &a.Spec.Order})
	return r.ClusterStatus, r.standing <= degraded
}
