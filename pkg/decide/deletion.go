package decide

import (
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/decide/placement"
	"nave.dev/nave/pkg/text"
)

// Reasons of a resource that is being deleted.
const (
	reasonDeleting  = "Deleting"
	reasonProtected = "Protected"
)

// Deletion is what to do for a resource that is being deleted.
type Deletion struct {
	Changes []Change
	// Done says that, once the Changes are made, nothing is left to wait for.
	Done bool
	// All says that what outlives a resource by default goes too.
	All bool
}

// Delete handles a resource that is being deleted. With releaseOnly, as when its CRD is going, nothing is removed
// whatever its policy. It needs no Draft, History or Place.
func Delete(world World, releaseOnly bool) Deletion {
	p := newPass(world)
	p.status.ObservedGeneration, p.status.Usage = p.Resource.Object().GetGeneration(), usageOf(p.Clusters, p.Assignments)
	if p.Resource.Object().GetAnnotations()[v1alpha1.AnnotationProtect] == "true" && !releaseOnly {
		message := "deleted, but its work stays until the annotation " + v1alpha1.AnnotationProtect + " is removed"
		p.conditions().say(verdict{ready: metav1.ConditionFalse, stalled: true, reason: reasonProtected, message: message})
		return Deletion{Changes: Tidy(p.Clusters, p.Assignments, false)}
	}
	order := v1alpha1.Order{State: v1alpha1.StateRemove, DeleteAll: p.policy.DeletionPolicy == v1alpha1.DeletionDeleteAll}
	if releaseOnly || p.policy.DeletionPolicy == v1alpha1.DeletionOrphan {
		order = v1alpha1.Order{State: v1alpha1.StateRelease}
	}
	deletion := Deletion{All: order.DeleteAll}
	var awaited, causes []string
	for _, name := range slices.Sorted(maps.Keys(p.Assignments)) {
		stored, cluster := p.Assignments[name], clusterNamed(p.Clusters, name)
		change := p.withdraw(name, stored, order)
		if change != nil {
			deletion.Changes = append(deletion.Changes, *change)
		}
		if gone := change != nil && change.Spec == nil; !gone && cluster != nil && cluster.Ready {
			awaited = append(awaited, name)
			if change == nil && stored.Phase() != "" {
				causes = append(causes, fmt.Sprintf("; %s: %s", name, causeOf(stored)))
			}
		}
	}
	deletion.Done = len(awaited) == 0
	message := "waiting for " + text.List(awaited, 3) + text.List(causes[:min(1, len(causes))], 1)
	p.conditions().say(verdict{ready: metav1.ConditionFalse, reason: reasonDeleting, message: message})
	return deletion
}

// withdraw returns the next write that ends one Assignment of a deleted resource, if there is one to make now.
func (p *pass) withdraw(cluster string, stored *Assignment, order v1alpha1.Order) *Change {
	finished := stored.Phase() == v1alpha1.PhaseFinished
	takesMore := order.DeleteAll && !stored.Spec.DeleteAll && stored.Spec.State == v1alpha1.StateRemove
	if finished && (!takesMore || !stored.Status.Retains) {
		return &Change{Cluster: cluster}
	}
	if !stored.Runs() && !takesMore {
		order = stored.Spec.Order
	}
	// A deletion made after the spoke refused is somebody's fresh wish. One that a restored hub brought back is not.
	// A release deletes nothing, and so needs nobody's word.
	overrule := stored.Runs() || order.State == v1alpha1.StateRelease || p.resuming(stored.Record.Resumed)
	return write(p.Resource.ID(), cluster, stored, order, Record{Resumed: p.resumeRequest()}, overrule)
}

// Tidy does what needs no resource to decide on: it releases the shares of clusters that are leaving and, if the
// resource is gone, deletes the Assignments that are finished. What runs keeps running, since a missing resource is
// no order to remove anything.
func Tidy(clusters []*placement.Cluster, assignments map[string]*Assignment, resourceGone bool) []Change {
	var changes []Change
	for _, name := range slices.Sorted(maps.Keys(assignments)) {
		if change := tidy(clusterNamed(clusters, name), assignments[name], resourceGone); change != nil {
			changes = append(changes, *change)
		}
	}
	return changes
}

func tidy(cluster *placement.Cluster, stored *Assignment, resourceGone bool) *Change {
	switch {
	case cluster == nil:
		return nil
	case stored.Phase() == v1alpha1.PhaseFinished && (resourceGone || cluster.Leaving):
		return &Change{Cluster: cluster.Name}
	case cluster.Leaving && (stored.Runs() || stored.Spec.State == v1alpha1.StateRelease):
		// The revision tells the spoke that the resource lives on.
		order := v1alpha1.Order{State: v1alpha1.StateRelease, Revision: stored.Spec.Revision}
		return write(stored.Spec.Resource, cluster.Name, stored, order, Record{}, true)
	}
	return nil
}
