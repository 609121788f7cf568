package apply

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/spoke/internal/live"
)

// objectMemory is what this process last knew of an object. It is not stored.
type objectMemory struct {
	// dealtWith says that this process has written the object, or may have, or has found it as it should be.
	dealtWith bool
	// uid and adopted describe the object that nave last wrote, in case somebody strips its annotations.
	uid     types.UID
	adopted bool
	// content and declared are the Object's hashes when it was last applied. left is the leftHash at that time.
	content, declared, left string
	// admitted says that Admit has been called for a new manifest since this process began.
	admitted bool
	// intact is the object as it was when it last matched the applied content.
	intact *live.Object
	// hopeless is the content hash and the resource version for which wayAround has found nothing.
	hopeless [2]string
	// drift was found in the resource version driftAt, under the rules with the hash driftLeft.
	drift              []string
	driftAt, driftLeft string

	repairs     int
	repairedAt  time.Time
	refusedFrom time.Time
}

func (s *Syncer) memoryOf(ref assignment.Ref) *objectMemory {
	if s.Memory.seen[ref] == nil {
		s.Memory.seen[ref] = &objectMemory{}
	}
	return s.Memory.seen[ref]
}

func (s *Syncer) remember(ctx context.Context, object *Object, applied *live.Object) {
	seen := s.memoryOf(object.Ref)
	s.Memory.written.Put(object.Ref, applied)
	seen.dealtWith = true
	seen.uid, seen.adopted = applied.GetUID(), applied.Annotation(v1alpha1.AnnotationAdopted) != ""
	seen.content, seen.declared, seen.left = object.content, object.declared, s.leftHash(ctx, object)
	seen.intact, seen.drift, seen.driftAt = applied, nil, ""
}

// doubt notes a write that failed. It may still land after the next read, so the object also counts as dealt with.
func (s *Syncer) doubt(ref assignment.Ref) {
	s.memoryOf(ref).dealtWith = true
	s.Memory.written.Doubt(ref)
}

// lookUp returns an object, or nil. It asks the API server whenever the cache may be behind this process's writes. With
// certain, or for an object that this process has dealt with, it also asks before it says that there is none.
func (s *Syncer) lookUp(ctx context.Context, ref assignment.Ref, resource schema.GroupVersionResource, certain bool) (*live.Object, error) {
	cached, synced := s.Live.Get(ctx, resource, ref.Namespace, ref.Name)
	if seen := s.Memory.seen[ref]; cached == nil && (certain || !synced || (seen != nil && seen.dealtWith)) {
		s.Memory.written.Doubt(ref)
	}
	return s.Memory.written.Read(ref, cached, func() (*live.Object, error) { return s.fetch(ctx, ref, resource) })
}

func (s *Syncer) fetch(ctx context.Context, ref assignment.Ref, resource schema.GroupVersionResource) (*live.Object, error) {
	fetched, err := wrap(s.Agent.Resource(resource).Namespace(ref.Namespace).Get(ctx, ref.Name, metav1.GetOptions{}))
	return fetched, client.IgnoreNotFound(err)
}
