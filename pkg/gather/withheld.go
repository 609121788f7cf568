package gather

import (
	"crypto/sha256"
	"maps"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/manifest"
)

// travels reports whether an object may be sent to spokes. The hub's own certificate authorities and credentials may not, nor
// nave's parts. A ConfigMap into which the hub has injected its authorities is sent without them, unless the copy would lose the
// annotation that asks the spoke to inject its own.
func travels(source kinds.Source, object *unstructured.Unstructured) bool {
	isPart := object.GetAPIVersion() == "v1" && object.GetKind() == "Secret" && object.Object["type"] == string(assignment.SecretType)
	return !isPart && !manifest.ClustersOwn(object) && (!source.DataOnly || len(manifest.InjectedKeys(object)) == 0)
}

// asBefore returns the snapshots, plus each withheld object that an earlier revision has unchanged. Earlier versions of nave
// withheld less.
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
	return sorted(snapshots)
}
