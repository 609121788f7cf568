package apply

import (
	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/internal/names"
	"nave.dev/nave/internal/wire"
	"nave.dev/nave/spoke/internal/health"
	"nave.dev/nave/spoke/internal/live"
	"nave.dev/nave/spoke/internal/tenant"
)

// owns reports whether an object is this resource's. The annotation outlasts the label, so that a resource which comes
// back inherits what it left.
func (s *Session) owns(object *live.Object) bool {
	if owner, owned := object.Owner(); owned {
		return owner == s.Owner
	}
	// Somebody has stripped the annotation.
	seen := s.Memory.seen[wire.RefOf(object.Unstructured)]
	return object.GetLabels()[v1alpha1.LabelOwner] == names.OwnerID(s.Owner) || (seen != nil && seen.UID == object.GetUID())
}

// managed reports whether an object is marked as this resource's in full.
func (s *Session) managed(object *live.Object) bool {
	return object.Annotation(v1alpha1.AnnotationOwner) == s.Owner.String() && object.GetLabels()[v1alpha1.LabelOwner] == names.OwnerID(s.Owner)
}

// adopted reports whether an object that this resource has, or is about to take, was made by somebody else.
func (s *Session) adopted(object *live.Object) bool {
	if !s.owns(object) {
		return true
	}
	seen := s.Memory.seen[wire.RefOf(object.Unstructured)]
	return object.Annotation(v1alpha1.AnnotationAdopted) != "" || (seen != nil && seen.UID == object.GetUID() && seen.adopted)
}

// claim fails unless this resource may write to an existing object.
func (s *Session) claim(object *live.Object) error {
	owner, owned := object.Owner()
	var conflict health.Verdict
	switch {
	case s.owns(object):
		return nil
	case owned && object.GetLabels()[v1alpha1.LabelOwner] != "":
		conflict = health.Failed("Conflict", "belongs to %s", owner)
	case s.Rules.Adopt == v1alpha1.AdoptAlways || (wire.RefOf(object.Unstructured).IsNamespace() && object.Annotation(tenant.AnnotationImplied) != ""):
		return nil
	case owned:
		conflict = health.Failed("Conflict", "was left behind by %s; delete it, or adopt it with a bundle", owner)
	default:
		conflict = health.Failed("Conflict", "exists, and nave did not make it; delete it, or adopt it with a bundle that has adopt: Always")
	}
	return &verdictError{conflict}
}
