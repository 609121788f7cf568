package dispatch

import (
	"context"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/decide"
	"nave.dev/nave/pkg/decide/placement"
	"nave.dev/nave/pkg/kube"
)

// uninstallRecheck is how soon a status tells of a fleet that has gone with its CRD.
const uninstallRecheck = 5 * time.Second

// fleetIsGoing reports whether the clusters are leaving because their CRD is. Handling each cluster as it
// leaves would move replicas, and end Sessions and runs. A resource that is being deleted is finalized as usual.
func (t *task) fleetIsGoing(ctx context.Context) (bool, error) {
	if len(t.situation.Assignments) == 0 || (t.Deleting() && t.HasFinalizer()) {
		return false, nil
	}
	var reader client.Reader = t.background
	leaving := slices.ContainsFunc(t.situation.Clusters, func(c *placement.Cluster) bool { return c.Leaving && t.situation.Assignments[c.Name] != nil })
	if leaving {
		// A cache may show the cluster's deletion before its cause.
		reader = t.live
	}
	definition := kube.Metadata(definitions)
	if err := reader.Get(ctx, client.ObjectKey{Name: "spokeclusters." + v1alpha1.GroupVersion.Group}, definition); err != nil {
		return leaving, client.IgnoreNotFound(err)
	}
	return definition.DeletionTimestamp != nil, nil
}

// standDown releases the shares of the clusters that are leaving, and decides nothing.
func (t *task) standDown(ctx context.Context) error {
	t.recheckAfter(uninstallRecheck)
	return t.carryOut(ctx, decide.Actions{Changes: t.situation.Tidy(false)})
}
