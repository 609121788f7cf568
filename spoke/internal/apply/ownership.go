package apply

import (
	"fmt"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/spoke/internal/health"
	"nave.dev/nave/spoke/internal/live"
	"nave.dev/nave/spoke/internal/tenant"
)

// owns reports whether an object is this resource's. A released object loses the label but keeps the annotation, so that a
// resource which is created again gets back what it left.
func (s *Syncer) owns(object *live.Object) bool {
	if standsIn(object) {
		return false
	}
	if owner, owned := object.Owner(); owned {
		return owner == s.Owner
	}
	// Somebody has stripped the annotation.
	seen := s.Memory.seen[assignment.RefOf(object.Unstructured)]
	return object.GetLabels()[v1alpha1.LabelOwner] == names.OwnerID(s.Owner) || (seen != nil && seen.uid == object.GetUID())
}

// managed reports whether an object has both this resource's label and its annotation.
func (s *Syncer) managed(object *live.Object) bool {
	return object.Annotation(v1alpha1.AnnotationOwner) == s.Owner.String() && object.GetLabels()[v1alpha1.LabelOwner] == names.OwnerID(s.Owner)
}

// adopted reports whether somebody else created an object that this resource owns or is about to adopt.
func (s *Syncer) adopted(object *live.Object) bool {
	if standsIn(object) {
		return false
	}
	if !s.owns(object) {
		former, owned := object.Owner()
		return !owned || !CanHandOver(former, s.Owner) || !madeFor(object, former)
	}
	seen := s.Memory.seen[assignment.RefOf(object.Unstructured)]
	return object.Annotation(v1alpha1.AnnotationAdopted) != "" || (seen != nil && seen.uid == object.GetUID() && seen.adopted)
}

// madeFor reports whether nave created an object for a resource. The label and annotations alone do not show that: people and
// controllers copy them, and a tenant may put them on anything that it can edit.
func madeFor(object *live.Object, resource v1alpha1.ResourceID) bool {
	withinReach := resource.Namespace == "" || resource.Namespace == object.GetNamespace()
	return withinReach && object.Fields != "" && object.Annotation(v1alpha1.AnnotationAdopted) == ""
}

// checkOwner fails unless this resource may write to an existing object.
func (s *Syncer) checkOwner(object *live.Object) error {
	owner, owned := object.Owner()
	var conflict health.Verdict
	switch {
	case s.owns(object), standsIn(object):
		return nil
	case owned && object.GetLabels()[v1alpha1.LabelOwner] != "":
		conflict = s.dispute(assignment.RefOf(object.Unstructured), owner)
	case s.Rules.Adopt == v1alpha1.AdoptAlways || (object.GetNamespace() == "" && object.Annotation(tenant.AnnotationImplied) != ""):
		if owned {
			// The former owner's inventory may still list the object as left in place.
			s.wake(owner)
		}
		return nil
	case owned:
		conflict = health.Failed("Conflict", "was left behind by %s; delete it, or adopt it with a bundle", owner)
	default:
		conflict = health.Failed("Conflict", "exists, and nave did not make it; delete it, or adopt it with a bundle that has adopt: Always")
	}
	return &verdictError{conflict}
}

// dispute is the verdict on an object that another resource manages.
func (s *Syncer) dispute(ref assignment.Ref, owner v1alpha1.ResourceID) health.Verdict {
	if known := s.Memory.entries[ref]; known != nil && s.Rules.Adopt == v1alpha1.AdoptAlways && CanHandOver(owner, s.Owner) {
		// The order that drops the object may arrive just after this one, and a Conflict would fail a rollout.
		if patience := editGrace - s.Health.Clock.Since(known.enteredAt); patience > 0 {
			verdict := health.Progressing("waiting for %s to drop it", owner)
			verdict.RecheckIn = patience
			return verdict
		}
	}
	return health.Failed("Conflict", "belongs to %s%s", owner, handoverAdvice(owner, s.Owner, s.Rules.Adopt))
}

// handoverAdvice returns the advice that ends the message of a conflict, if there is any.
func handoverAdvice(from, to v1alpha1.ResourceID, adopt v1alpha1.AdoptPolicy) string {
	switch {
	case CanHandOver(from, to) && adopt == v1alpha1.AdoptAlways:
		return fmt.Sprintf("; to pass it to this bundle, take it out of that %[1]s, or delete that %[1]s", from.Kind)
	case CanHandOver(from, to):
		return fmt.Sprintf("; to pass it to this bundle, set adopt: Always here, and then take it out of that %s", from.Kind)
	case from.Kind == assignment.KindClusterBundle && to.Kind == assignment.KindBundle:
		return "; a Bundle can adopt it only after that ClusterBundle has released it, as with deletionPolicy: Orphan"
	}
	return ""
}
