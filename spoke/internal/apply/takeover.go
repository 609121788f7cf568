package apply

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/text"
	"nave.dev/nave/spoke/internal/health"
	"nave.dev/nave/spoke/internal/live"
)

// TakeOver adopts the declared objects that other resources offer. It changes only their label and annotations, so it waits for no
// wave or dependency, and does not hold up the deletion of their former owner. Their content is applied once they are admitted.
func (s *Syncer) TakeOver(ctx context.Context, objects []*Object) {
	if s.Rules.Adopt != v1alpha1.AdoptAlways {
		return
	}
	for _, object := range objects {
		offered, found := s.Handover.offerTo(s.Owner, object.Ref)
		if !found || object.obstacle != nil {
			continue
		}
		if err := s.take(ctx, object, offered); err != nil {
			object.obstacle = new(s.verdictOn(object, err))
			s.RecheckIn(object.obstacle.RecheckIn)
		}
	}
}

func (s *Syncer) take(ctx context.Context, object *Object, offered offer) error {
	s.inheritRun(object, offered.job)
	if err := s.Flush(ctx); err != nil {
		return err
	}
	if offered.uid == "" {
		s.Handover.markTaken(object.Ref, offered.from)
		s.wake(offered.from)
		return nil
	}
	current, err := s.fetch(ctx, object.Ref, object.resource)
	if err != nil || current == nil || current.GetUID() != offered.uid || !markedFor(current, offered.from) {
		// Another adopter may have been quicker.
		return err
	}
	marks := s.marks(object, !madeFor(current, offered.from))
	// The object keeps its content for now, and so the hash of that content.
	delete(marks.Annotations, v1alpha1.AnnotationHash)
	patch := text.JSON(metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{
		ResourceVersion: current.GetResourceVersion(), Labels: marks.Labels, Annotations: marks.Annotations,
	}})
	current, err = s.patch(ctx, object, patch)
	if err != nil {
		return err
	}
	s.notePVCs(s.Memory.entries[object.Ref], current, offered.pvcPrefixes)
	s.wake(offered.from)
	return nil
}

// markedFor reports whether an object's annotation names a resource, or has been stripped.
func markedFor(object *live.Object, resource v1alpha1.ResourceID) bool {
	owner, owned := object.Owner()
	return !owned || owner == resource
}

// inheritRun counts another resource's run of a Job as this resource's, if it has the same content and this resource has not run
// that content.
func (s *Syncer) inheritRun(job *Object, run *assignment.JobRun) {
	known := s.Memory.entries[job.Ref]
	if !job.startedIn(run) || job.startedIn(known.Job) {
		return
	}
	inherited := *run
	inherited.Attempt = s.Order.Attempt
	s.enterRun(known, &inherited)
}

// inheritDeletedRun keeps an adopter from repeating a Job that has deleted itself while its owner still declares it. No object
// exists to cause a conflict, so only the owner's ledger shows that the Job has run.
func (s *Syncer) inheritDeletedRun(ctx context.Context, job *Object) error {
	if s.Rules.Adopt != v1alpha1.AdoptAlways || s.Memory.entries[job.Ref].Job != nil {
		return nil
	}
	// The cache does not show a Job that has been released.
	if existing, err := s.fetch(ctx, job.Ref, job.resource); existing != nil || err != nil {
		return err
	}
	ledgers, err := s.Handover.Ledgers(ctx, s.Owner)
	for _, packed := range ledgers {
		// A ledger that cannot be read is reported by its own resource.
		theirs, unreadable := LoadMemory(packed)
		if unreadable != nil || theirs.entries[job.Ref] == nil || !job.startedIn(theirs.entries[job.Ref].Job) {
			continue
		}
		run := theirs.entries[job.Ref].Job
		if !run.Finished() {
			return &verdictError{health.Progressing("waiting for another resource's run of the same Job to finish")}
		}
		s.inheritRun(job, run)
		break
	}
	return err
}
