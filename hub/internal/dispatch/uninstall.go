package dispatch

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/decide"
	"nave.dev/nave/pkg/decide/kinds"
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
	going, err := definitionIsGoing(ctx, reader, "spokeclusters")
	if err != nil {
		return leaving, client.IgnoreNotFound(err)
	}
	return going, nil
}

// definitionIsGoing reports whether one of nave's CRDs is being deleted.
func definitionIsGoing(ctx context.Context, from client.Reader, plural string) (bool, error) {
	definition, name := kube.Metadata(definitions), plural+"."+v1alpha1.GroupVersion.Group
	if err := from.Get(ctx, client.ObjectKey{Name: name}, definition); err != nil {
		return false, fmt.Errorf("read the CRD %s: %w", name, err)
	}
	return definition.DeletionTimestamp != nil, nil
}

// standDown releases the shares of the clusters that are leaving, and decides nothing.
func (t *task) standDown(ctx context.Context) error {
	t.recheckAfter(uninstallRecheck)
	return t.carryOut(ctx, decide.Actions{Changes: t.situation.Tidy(false)})
}

// deletions tells a resource that a user has deleted from one that goes with its CRD. A cache may show the resource's deletion
// before the CRD's, so that takes a read from the API server, begun after the deletion was seen. One read serves all the deletions
// that were seen before it.
type deletions struct {
	// reading is held during a read.
	reading sync.Mutex

	mu sync.Mutex
	// unchecked has the resources whose deletion no read has followed yet, and checked the UID of those that one has.
	unchecked, checked map[v1alpha1.ResourceID]types.UID
}

func newDeletions() *deletions {
	return &deletions{unchecked: map[v1alpha1.ResourceID]types.UID{}, checked: map[v1alpha1.ResourceID]types.UID{}}
}

// note takes in a state of a resource, which is nil if the resource is gone. It reports whether the deletion has been checked.
func (d *deletions) note(id v1alpha1.ResourceID, resource *unstructured.Unstructured) (checked bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	switch {
	case resource == nil:
		delete(d.unchecked, id)
		delete(d.checked, id)
	case d.checked[id] == resource.GetUID():
		return true
	case resource.GetDeletionTimestamp() != nil:
		d.unchecked[id] = resource.GetUID()
	}
	return false
}

// underWay names the resources whose deletion has been checked.
func (d *deletions) underWay() []v1alpha1.ResourceID {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Collect(maps.Keys(d.checked))
}

// check calls read, which reports whether a kind's CRD is being deleted, unless the resource's deletion has been checked.
func (d *deletions) check(id v1alpha1.ResourceID, resource *unstructured.Unstructured, read func() (bool, error)) (going bool, err error) {
	if d.note(id, resource) {
		return false, nil
	}
	d.reading.Lock()
	defer d.reading.Unlock()
	if d.note(id, resource) {
		return false, nil
	}
	d.mu.Lock()
	seen := maps.Clone(d.unchecked)
	d.mu.Unlock()
	if going, err = read(); going || err != nil {
		return going, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	for other, uid := range seen {
		if other.Kind == id.Kind && d.unchecked[other] == uid {
			d.checked[other] = uid
			delete(d.unchecked, other)
		}
	}
	return false, nil
}

// kindIsGoing reports whether the CRD of a resource that is being deleted is being deleted too.
func (t *task) kindIsGoing(ctx context.Context) (bool, error) {
	plural := kinds.Kind{Name: t.ID.Kind}.Plural()
	ask := func() (bool, error) { return definitionIsGoing(ctx, t.Live, plural) }
	// The CRD's deletion may also begin while that of the resource is under way. The cache may still show a CRD that has been
	// deleted and installed again.
	if going, err := definitionIsGoing(ctx, t.background, plural); going || err != nil {
		return ask()
	}
	return t.deletions.check(t.ID, t.Stored, ask)
}
