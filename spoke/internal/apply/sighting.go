package apply

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/spoke/internal/live"
)

// sighting is what this process last knew of an object.
type sighting struct {
	// ObjectMeta has the UID and the resource version of the object as nave last wrote it.
	metav1.ObjectMeta
	adopted bool
	// doubtful says that a later write has failed, which may have been carried out all the same.
	doubtful bool
	// content and declared are the hashes of what was applied, and left that of the rules which left fields to others.
	content, declared, left string
	// admitted says that a manifest has passed its gates since this process began.
	admitted bool
	// intact is the object when it was last seen to match that content.
	intact *live.Object
	// hopeless is the content and the resource version for which no way around a refusal was found.
	hopeless [2]string
	// drift was found in the resource version driftAt, under the rules with the hash driftLeft.
	drift              []string
	driftAt, driftLeft string

	repairs     int
	repairedAt  time.Time
	refusedFrom time.Time
}

func (s *Session) sighting(ref assignment.Ref) *sighting {
	if s.Memory.seen[ref] == nil {
		s.Memory.seen[ref] = &sighting{}
	}
	return s.Memory.seen[ref]
}

func (s *Session) remember(ctx context.Context, object *Object, applied *live.Object) {
	seen := s.sighting(object.Ref)
	seen.UID, seen.ResourceVersion, seen.adopted = applied.GetUID(), applied.GetResourceVersion(), applied.Annotation(v1alpha1.AnnotationAdopted) != ""
	seen.content, seen.declared, seen.left = object.content, object.declared, s.leftHash(ctx, object)
	seen.intact, seen.drift, seen.driftAt = applied, nil, ""
}

// lookUp returns an object, or nil. It asks the API server whenever the cache may be behind what this process knows;
// and, with certain, before it says that there is none.
func (s *Session) lookUp(ctx context.Context, ref assignment.Ref, resource schema.GroupVersionResource, certain bool) (*live.Object, error) {
	cached, known := s.Live.Get(ctx, resource, ref.Namespace, ref.Name)
	seen := s.Memory.seen[ref]
	if seen != nil && seen.doubtful {
		current, err := s.fetch(ctx, ref, resource)
		if seen.doubtful = err != nil; current != nil {
			seen.ResourceVersion = current.GetResourceVersion()
		}
		return current, err
	}
	if known && cached != nil && (seen == nil || !kube.Newer(seen, cached)) {
		return cached, nil
	}
	if known && seen == nil && !certain {
		return nil, nil
	}
	return s.fetch(ctx, ref, resource)
}

func (s *Session) fetch(ctx context.Context, ref assignment.Ref, resource schema.GroupVersionResource) (*live.Object, error) {
	fetched, err := s.Agent.Resource(resource).Namespace(ref.Namespace).Get(ctx, ref.Name, metav1.GetOptions{})
	if err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return live.Wrap(fetched), nil
}
