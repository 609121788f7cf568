package apply

import (
	"context"
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/spoke/internal/health"
	"nave.dev/nave/spoke/internal/live"
)

// TakeOver makes the declared objects that other resources offer this one's. It changes only their marks, so it waits for
// no wave or dependency, and neither does the deletion of their owner. Their content follows once they are admitted.
func (s *Session) TakeOver(ctx context.Context, objects []*Object) {
	if s.Rules.Adopt != v1alpha1.AdoptAlways {
		return
	}
	for _, object := range objects {
		offered, found := s.Exchange.offerTo(s.Owner, object.Ref)
		if !found || object.obstacle != nil {
			continue
		}
		if err := s.take(ctx, object, offered); err != nil {
			object.obstacle = new(s.verdictOn(object, err))
			s.RecheckIn(object.obstacle.RecheckIn)
		}
	}
}

func (s *Session) take(ctx context.Context, object *Object, offered offer) error {
	s.inheritRun(object, offered.job)
	if err := s.Flush(ctx); err != nil {
		return err
	}
	if offered.uid == "" {
		s.Exchange.markTaken(object.Ref, offered.from)
		s.wake(offered.from)
		return nil
	}
	current, err := s.fetch(ctx, object.Ref, object.resource)
	if err != nil || current == nil || current.GetUID() != offered.uid || !markedFor(current, offered.from) {
		// Another claimant may have been quicker.
		return err
	}
	if current, err = s.patch(ctx, object, s.marksFor(current, offered.from)); err != nil {
		return err
	}
	if !s.adopted(current) {
		s.notePrefixes(s.Memory.entries[object.Ref], offered.claimPrefixes)
	}
	s.wake(offered.from)
	return nil
}

// markedFor reports whether an object is a resource's by its annotation or, if somebody has stripped that, is nobody else's.
func markedFor(object *live.Object, resource v1alpha1.ResourceID) bool {
	owner, owned := object.Owner()
	return !owned || owner == resource
}

// marksFor returns the patch that makes an object this resource's, unless it has changed since it was read.
func (s *Session) marksFor(current *live.Object, from v1alpha1.ResourceID) []byte {
	marks := metav1.ObjectMeta{
		ResourceVersion: current.GetResourceVersion(),
		Labels:          map[string]string{v1alpha1.LabelOwner: names.OwnerID(s.Owner)},
		Annotations:     map[string]string{v1alpha1.AnnotationOwner: s.Owner.String()},
	}
	if !madeFor(current, from) {
		marks.Annotations[v1alpha1.AnnotationAdopted] = "true"
	}
	// Metadata is plain data, which always encodes.
	patch, _ := json.Marshal(metav1.PartialObjectMetadata{ObjectMeta: marks})
	return patch
}

// inheritRun takes another resource's run of a Job for this one's, if it has the same content and this one has had none.
func (s *Session) inheritRun(job *Object, run *jobRun) {
	known := s.Memory.entries[job.Ref]
	if !run.isOf(job) || known.Job.isOf(job) {
		return
	}
	inherited := *run
	inherited.Attempt = s.Order.Attempt
	s.enterRun(known, &inherited)
}

// inheritDeletedRun keeps a claim from running a Job again that has deleted itself while its owner still declares it.
// No object is there to be a conflict, so only the owner's ledger tells.
func (s *Session) inheritDeletedRun(ctx context.Context, job *Object) error {
	if s.Rules.Adopt != v1alpha1.AdoptAlways || s.Memory.entries[job.Ref].Job != nil {
		return nil
	}
	// The cache does not show a Job that has been released.
	if existing, err := s.fetch(ctx, job.Ref, job.resource); existing != nil || err != nil {
		return err
	}
	ledgers, err := s.Exchange.Ledgers(ctx, s.Owner)
	for _, packed := range ledgers {
		// A ledger that cannot be read is its own resource's fault, and is reported there.
		theirs, unreadable := Recall(packed)
		if unreadable != nil || theirs.entries[job.Ref] == nil || !theirs.entries[job.Ref].Job.isOf(job) {
			continue
		}
		run := theirs.entries[job.Ref].Job
		if !run.finished() {
			return &verdictError{health.Progressing("waiting for the outcome of another resource's run of it")}
		}
		s.inheritRun(job, run)
		break
	}
	return err
}
