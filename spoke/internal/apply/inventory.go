package apply

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"nave.dev/nave/pkg/assignment"
)

// Holdings lists, in order, the objects that the resource manages and the spoke is seen to have. One that is somebody
// else's is in the inventory too, for as long as it is in the way. The claims of a StatefulSet are one entry for each of
// its templates, under the name that theirs begin with.
func (s *Session) Holdings() (refs []assignment.Ref) {
	for _, known := range s.Memory.sorted() {
		if known.Retired {
			continue
		}
		mapped := s.mapping(schema.GroupVersionKind{Group: known.Group, Version: known.Version, Kind: known.Kind})
		if mapped.err != nil {
			continue
		}
		if current := s.Live.Peek(mapped.Resource, known.Namespace, known.Name); current == nil || !s.managed(current) {
			continue
		}
		refs = append(refs, known.Ref)
		for _, prefix := range known.ClaimPrefixes {
			refs = append(refs, assignment.Ref{Kind: "PersistentVolumeClaim", Namespace: known.Namespace, Name: prefix})
		}
	}
	return refs
}
