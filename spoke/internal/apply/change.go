package apply

import (
	"context"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/spoke/internal/fields"
	"nave.dev/nave/spoke/internal/live"
)

// change describes the update of an existing object to its manifest.
func (s *Syncer) change(ctx context.Context, object *Object, current *live.Object) fields.Change {
	change := fields.Change{
		Manifest:  object.Unstructured,
		Marks:     s.marks(object, s.adopted(current)),
		Current:   snapshotOf(current),
		Revised:   s.revised(object, current),
		Rollback:  s.Order.Rollback,
		Adopted:   s.adopted(current),
		Contested: !s.owns(current),
		Leave:     s.ignored(object),
	}
	if s.leavesReplicas(ctx, object, current) {
		change.Leave = append(change.Leave, object.replicasPath())
	}
	switch seen := s.memoryOf(object.Ref); {
	case s.foreign(current):
		// nave has never written the object, so no field that it lacks has been removed from nave's.
		change.Intact = &change.Current
	case seen.intact != nil && seen.intact.GetUID() == current.GetUID():
		change.Intact = new(snapshotOf(seen.intact))
	}
	return change
}

func snapshotOf(object *live.Object) fields.Snapshot {
	return fields.Snapshot{Object: object.Object, Managers: object.Managers}
}

// marks returns the label and the annotations that say whose an object is, and which content it has.
func (s *Syncer) marks(object *Object, adopted bool) fields.Marks {
	marks := fields.Marks{
		Labels:      map[string]string{v1alpha1.LabelOwner: names.OwnerID(s.Owner)},
		Annotations: map[string]string{v1alpha1.AnnotationOwner: s.Owner.String(), v1alpha1.AnnotationHash: object.content},
	}
	if adopted {
		marks.Annotations[v1alpha1.AnnotationAdopted] = "true"
	}
	return marks
}

// foreign reports whether an object comes from outside nave, so that writing to it adopts it.
func (s *Syncer) foreign(current *live.Object) bool {
	_, marked := current.Owner()
	return !marked && !s.owns(current) && !standsIn(current)
}

// revised reports whether the manifest has changed since nave last wrote the object. A change of the share does not count.
func (s *Syncer) revised(object *Object, current *live.Object) bool {
	written := current.Annotation(v1alpha1.AnnotationHash)
	seen := s.memoryOf(object.Ref)
	if seen.uid == current.GetUID() && seen.declared != "" && (written == seen.content || written == "") {
		return seen.declared != object.declared
	}
	// The hash on the object changes with the replicas too, but only a new manifest is admitted again.
	onlyCounted := object.content != object.declared && !seen.admitted
	return written != "" && written != object.content && !onlyCounted && !s.foreign(current)
}
