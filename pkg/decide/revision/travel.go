package revision

import (
	"crypto/sha256"
	"maps"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/manifest"
)

// travels is false for the hub's own authorities and credentials, and for nave's parts. A ConfigMap that the hub has put its
// authorities into travels without them, unless its copy would lose the annotation by which it asks the spoke for its own.
func travels(source kinds.Source, object *unstructured.Unstructured) bool {
	isPart := object.GetAPIVersion() == "v1" && object.GetKind() == "Secret" && object.Object["type"] == string(assignment.SecretType)
	return !isPart && !manifest.ClustersOwn(object) && (!source.DataOnly || len(manifest.InjectedKeys(object)) == 0)
}

// asBefore returns the snapshots, with what is withheld now and an earlier revision has unchanged. An earlier release let
// more of the hub's own travel.
func (f *findings) asBefore(previous []*unstructured.Unstructured) []*unstructured.Unstructured {
	snapshots := maps.Clone(f.snapshots)
	for _, snapshot := range previous {
		ref := assignment.RefOf(snapshot)
		hash, withheld := f.withheld[ref]
		if !withheld {
			continue
		}
		if encoded, err := snapshot.MarshalJSON(); err == nil && sha256.Sum256(encoded) == hash {
			snapshots[ref] = snapshot
		}
	}
	return inOrder(snapshots)
}
