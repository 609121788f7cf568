package dispatch

import (
	"context"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/decide"
	"nave.dev/nave/pkg/decide/placement"
)

// uninstallRecheck is how soon a status tells of a fleet that has gone with its CRD.
const uninstallRecheck = 5 * time.Second

// fleetIsGoing reports whether the clusters are leaving because their CRD is. Taken one by one, that would move replicas,
// and end Sessions and runs. A resource that is being deleted is dealt with as ever.
func (p *pass) fleetIsGoing(ctx context.Context) (bool, error) {
	if len(p.world.Assignments) == 0 || (p.object != nil && p.object.GetDeletionTimestamp() != nil && p.hasFinalizer()) {
		return false, nil
	}
	var reader client.Reader = p.background
	leaving := slices.ContainsFunc(p.world.Clusters, func(c *placement.Cluster) bool { return c.Leaving && p.world.Assignments[c.Name] != nil })
	if leaving {
		// A cache may show the cluster's deletion before its cause.
		reader = p.live
	}
	definition := metadataOf(definitions)
	if err := reader.Get(ctx, client.ObjectKey{Name: "spokeclusters." + v1alpha1.GroupVersion.Group}, definition); err != nil {
		return leaving, client.IgnoreNotFound(err)
	}
	return definition.DeletionTimestamp != nil, nil
}

// standDown releases the shares of the clusters that are leaving, and decides nothing.
func (p *pass) standDown(ctx context.Context) error {
	p.recheckAfter(uninstallRecheck)
	return p.carryOut(ctx, decide.Tidy(p.world.Clusters, p.world.Assignments, false))
}
