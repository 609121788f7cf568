package dispatch

import (
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/decide/kinds"
)

// sources knows which hub objects each resource's draft was made from, and whether one has changed since.
type sources struct {
	mu         sync.Mutex
	byResource map[v1alpha1.ResourceID]*interest
	// byNamespace names the resources that have a source in a namespace.
	byNamespace map[string]map[v1alpha1.ResourceID]bool
	watched     map[schema.GroupVersionKind]bool
}

type interest struct {
	sources []kinds.Source
	// unusual says that the draft depends on which kinds the hub has and allows.
	unusual bool
	// sampled says that the draft depends on the clusters' inputs.
	sampled bool
	touched bool
}

func newSources() *sources {
	return &sources{
		byResource:  map[v1alpha1.ResourceID]*interest{},
		byNamespace: map[string]map[v1alpha1.ResourceID]bool{},
		watched:     map[schema.GroupVersionKind]bool{secrets: true, configMaps: true},
	}
}

// forget drops a resource's sources, before they are gathered again.
func (s *sources) forget(id v1alpha1.ResourceID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if known := s.byResource[id]; known != nil {
		for _, source := range known.sources {
			delete(s.byNamespace[source.Namespace], id)
			if len(s.byNamespace[source.Namespace]) == 0 {
				delete(s.byNamespace, source.Namespace)
			}
		}
	}
	delete(s.byResource, id)
}

func (s *sources) interestOf(id v1alpha1.ResourceID) *interest {
	if s.byResource[id] == nil {
		s.byResource[id] = &interest{}
	}
	return s.byResource[id]
}

// addWatched notes a source before it is read, of a kind that is watched anyway.
func (s *sources) addWatched(id v1alpha1.ResourceID, source kinds.Source) {
	s.mu.Lock()
	defer s.mu.Unlock()
	known := s.interestOf(id)
	known.sources = append(known.sources, source)
	known.unusual = known.unusual || (source.Kind != secrets && source.Kind != configMaps)
	if s.byNamespace[source.Namespace] == nil {
		s.byNamespace[source.Namespace] = map[v1alpha1.ResourceID]bool{}
	}
	s.byNamespace[source.Namespace][id] = true
}

// add notes a source before it is read, and reports whether the caller has to start watching its kind.
func (s *sources) add(id v1alpha1.ResourceID, source kinds.Source) (newKind bool) {
	s.addWatched(id, source)
	s.mu.Lock()
	defer s.mu.Unlock()
	newKind = !s.watched[source.Kind]
	s.watched[source.Kind] = true
	return newKind
}

func (s *sources) unwatch(kind schema.GroupVersionKind) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.watched, kind)
}

// awaitAPI marks a resource whose draft failed, perhaps for a kind that is missing or not allowed.
func (s *sources) awaitAPI(id v1alpha1.ResourceID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.interestOf(id).unusual = true
}

// awaitFleet marks a resource whose draft has taken some cluster for a sample of its chart.
func (s *sources) awaitFleet(id v1alpha1.ResourceID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.interestOf(id).sampled = true
}

// touchOne marks a resource whose fetched source has changed.
func (s *sources) touchOne(id v1alpha1.ResourceID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.interestOf(id).touched = true
}

func (s *sources) of(id v1alpha1.ResourceID) (all []kinds.Source, touched bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if known := s.byResource[id]; known != nil {
		return known.sources, known.touched
	}
	return nil, false
}

// touch marks and returns the resources that have the object among their sources.
func (s *sources) touch(kind schema.GroupKind, object *metav1.PartialObjectMetadata) (ids []v1alpha1.ResourceID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for id := range s.byNamespace[object.Namespace] {
		known := s.byResource[id]
		if slices.ContainsFunc(known.sources, func(source kinds.Source) bool {
			return source.Picks(kind, object.Namespace, object.Name, object.Labels)
		}) {
			known.touched = true
			ids = append(ids, id)
		}
	}
	return ids
}

// touchAll marks and returns the resources whose interest matches.
func (s *sources) touchAll(matches func(*interest) bool) (ids []v1alpha1.ResourceID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for id, known := range s.byResource {
		if matches(known) {
			known.touched = true
			ids = append(ids, id)
		}
	}
	return ids
}
