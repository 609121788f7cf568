package apply

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"nave.dev/nave/pkg/assignment"
)

// Managed lists, sorted, the objects that exist on the spoke and that the resource manages. The inventory may have more: it also
// lists an object that is somebody else's and in the way. A StatefulSet's PersistentVolumeClaims are listed as one name prefix for
// each volumeClaimTemplate.
func (s *Syncer) Managed() (refs []assignment.Ref) {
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
		for _, prefix := range known.PVCPrefixes {
			refs = append(refs, assignment.Ref{Kind: "PersistentVolumeClaim", Namespace: known.Namespace, Name: prefix})
		}
	}
	return refs
}
