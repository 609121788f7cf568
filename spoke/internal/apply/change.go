package apply

import (
	"context"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/spoke/internal/fields"
	"nave.dev/nave/spoke/internal/live"
)

// change describes the update of an existing object to its manifest.
func (s *Session) change(ctx context.Context, object *Object, current *live.Object) fields.Change {
	change := fields.Change{
		Manifest:  object.Unstructured,
		Marks:     s.marks(object),
		Current:   snapshotOf(current),
		Revised:   s.revised(object, current),
		Rollback:  s.Order.Rollback,
		Adopted:   s.adopted(current),
		Contested: !s.owns(current),
		Leave:     s.ignored(object),
	}
	if change.Adopted {
		change.Marks.Annotations[v1alpha1.AnnotationAdopted] = "true"
	}
	if s.leavesReplicas(ctx, object, current) {
		change.Leave = append(change.Leave, replicasPath)
	}
	switch seen := s.sighting(object.Ref); {
	case s.foreign(current):
		// Whatever it lacks, nobody has taken from nave.
		change.Intact = &change.Current
	case seen.intact != nil && seen.intact.GetUID() == current.GetUID():
		change.Intact = new(snapshotOf(seen.intact))
	}
	return change
}

func snapshotOf(object *live.Object) fields.Snapshot {
	return fields.Snapshot{Object: object.Object, Managers: object.Managers}
}

func (s *Session) marks(object *Object) fields.Marks {
	return fields.Marks{
		Labels:      map[string]string{v1alpha1.LabelOwner: names.OwnerID(s.Owner)},
		Annotations: map[string]string{v1alpha1.AnnotationOwner: s.Owner.String(), v1alpha1.AnnotationHash: object.content},
	}
}

// foreign reports whether an object comes from outside nave, so that writing to it adopts it.
func (s *Session) foreign(current *live.Object) bool {
	_, marked := current.Owner()
	return !marked && !s.owns(current)
}

// revised reports whether nave has last written an object from another manifest. An App's count of replicas is no part of that.
func (s *Session) revised(object *Object, current *live.Object) bool {
	written := current.Annotation(v1alpha1.AnnotationHash)
	seen := s.sighting(object.Ref)
	if seen.UID == current.GetUID() && seen.declared != "" && (written == seen.content || written == "") {
		return seen.declared != object.declared
	}
	// The hash on the object does not tell a new count from a new manifest, but only a new manifest passes its gates again.
	onlyCounted := object.content != object.declared && !seen.admitted
	return written != "" && written != object.content && !onlyCounted && !s.foreign(current)
}
