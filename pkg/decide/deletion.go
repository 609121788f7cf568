package decide

import (
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/kinds"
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
	// Done says that, once the Changes are made, no Ready cluster has anything left to wait for.
	Done bool
	// All says that what outlives a resource by default goes too.
	All bool
	// Unpublish are the DNSEndpoints to delete first.
	Unpublish []assignment.PublicName
	// Resource is a copy with the new status. It is nil for a Session or a run, whose status stays as it is.
	Resource kinds.Resource

	// CanWait says that the status tells only that the deletion is under way, as the resource's deletionTimestamp does.
	CanWait bool
	// waitsFor names the clusters that are not done, and the first reported cause.
	waitsFor string
}

// removal says how to end Assignments.
type removal struct {
	// order is to remove or to release.
	order v1alpha1.Order
	// resume is the resource's last request to resume.
	resume string
	// single is for a Session or a run. It has no resume, so a spoke that refuses the order is always overruled, and it gives
	// no order to a cluster that has left the fleet.
	single bool
}

// Delete handles a resource with revisions that is being deleted. With releaseOnly, as when its CRD is going, nothing is
// removed, whatever its policy says.
func Delete(s Situation, resource kinds.Resource, dns *DNS, releaseOnly bool) Deletion {
	object, policy := resource.Object(), resource.Policy().DeletionPolicy
	r := removal{resume: object.GetAnnotations()[v1alpha1.AnnotationResume], order: v1alpha1.Order{State: v1alpha1.StateRelease}}
	if !releaseOnly && policy != v1alpha1.DeletionOrphan {
		r.order = v1alpha1.Order{State: v1alpha1.StateRemove, DeleteAll: policy == v1alpha1.DeletionDeleteAll}
	}
	deletion := s.remove(s.Assignments, r)
	deletion.CanWait = true
	if r.order.State == v1alpha1.StateRemove {
		deletion.Unpublish = dns.owned(resource)
	}
	v := verdict{ready: metav1.ConditionFalse, reason: reasonDeleting, message: "waiting for " + deletion.waitsFor}
	if object.GetAnnotations()[v1alpha1.AnnotationProtect] == "true" && !releaseOnly {
		deletion = Deletion{Changes: s.Tidy(false)}
		v.stalled, v.reason, v.message = true, reasonProtected, "deleted, but its work stays until the annotation "+v1alpha1.AnnotationProtect+" is removed"
	}
	deletion.Resource = resource.Copy()
	status := deletion.Resource.Status()
	status.ObservedGeneration, status.Usage = object.GetGeneration(), s.usageOf(s.Assignments)
	conditions{list: &status.Conditions, generation: object.GetGeneration(), now: s.Now}.say(v)
	return deletion
}

// DeleteSingle is Delete for a Session or a run.
func DeleteSingle(s Situation, kind string, releaseOnly bool) Deletion {
	r := removalOfSingle(kind)
	if releaseOnly {
		r.order = v1alpha1.Order{State: v1alpha1.StateRelease}
	}
	return s.remove(s.Assignments, r)
}

// removalOfSingle deletes a run's workspace along with the run.
func removalOfSingle(kind string) removal {
	return removal{order: v1alpha1.Order{State: v1alpha1.StateRemove, DeleteAll: kind == assignment.KindWorkflowRun}, single: true}
}

// remove takes each of some Assignments a step towards its end.
func (s *Situation) remove(assignments map[string]*Assignment, r removal) Deletion {
	deletion := Deletion{All: r.order.DeleteAll}
	var awaited []string
	var cause string
	for _, name := range slices.Sorted(maps.Keys(assignments)) {
		stored, cluster := assignments[name], s.cluster(name)
		if cluster == nil && r.single {
			continue
		}
		change := r.next(name, stored)
		if change != nil {
			deletion.Changes = append(deletion.Changes, *change)
		}
		if gone := change != nil && change.Spec == nil; gone || cluster == nil || !cluster.Ready {
			continue
		}
		awaited = append(awaited, name)
		if cause == "" && change == nil && stored.Phase() != "" {
			cause = fmt.Sprintf("; %s: %s", name, causeOf(stored))
		}
	}
	deletion.Done, deletion.waitsFor = len(awaited) == 0, text.List(awaited, 3)+cause
	return deletion
}

// next returns the write that ends one Assignment, if there is one to make now.
func (r removal) next(cluster string, stored *Assignment) *Change {
	order := r.order
	takesMore := order.DeleteAll && !stored.Spec.DeleteAll && stored.Spec.State == v1alpha1.StateRemove
	if stored.Phase() == v1alpha1.PhaseFinished && (!takesMore || !stored.Status.Retains) {
		return &Change{Cluster: cluster}
	}
	if !stored.Runs() && !takesMore {
		// Nothing takes over from a resource that is deleted, so what is left in place need not stop.
		order = stored.Spec.Order
		order.AtMostOnce, order.Divided = false, nil
	}
	// If the order is still to run, somebody has deleted the resource since the spoke refused that order, and means it. A
	// deletion that a restored hub has brought back needs a resume. A release deletes nothing, and so needs none.
	overrule := r.single || stored.Runs() || order.State == v1alpha1.StateRelease || isNewRequest(r.resume, stored.Record.Resumed)
	return write(stored.Spec.Resource, cluster, stored, order, assignment.Record{Resumed: r.resume}, overrule)
}

// Tidy does what needs no resource to decide on: it releases the shares of clusters that are leaving and, if the
// resource is gone, deletes the Assignments that are finished. What runs keeps running, since a missing resource is
// no order to remove anything.
func (s *Situation) Tidy(resourceGone bool) []Change {
	var actions Actions
	for _, name := range slices.Sorted(maps.Keys(s.Assignments)) {
		actions.add(tidy(s.cluster(name), s.Assignments[name], resourceGone))
	}
	return actions.Changes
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
		return write(stored.Spec.Resource, cluster.Name, stored, order, assignment.Record{}, true)
	}
	return nil
}

// Dismiss returns the spec that ends a share whose resource no longer exists, by an order to remove or to release. The share
// is an Assignment's if there is one, and else the order that its cluster holds.
func Dismiss(id v1alpha1.ResourceID, stored *Assignment, held v1alpha1.HeldOrder, order v1alpha1.Order) v1alpha1.AssignmentSpec {
	if stored == nil {
		return v1alpha1.AssignmentSpec{Resource: id, Sequence: held.Sequence + 1, Follows: []string{held.Digest}, Order: order}
	}
	if change := write(id, stored.Cluster(), stored, order, assignment.Record{}, true); change != nil {
		return *change.Spec
	}
	return stored.Spec
}
