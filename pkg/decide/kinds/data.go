package kinds

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/catalog"
)

// DataOf says which of the objects that one cluster gets may hold data.
func DataOf(objects []*unstructured.Unstructured) (data assignment.Data) {
	scratch := map[assignment.Ref]bool{}
	for _, object := range objects {
		if catalog.DeclaredStateless(object) {
			scratch[assignment.RefOf(object)] = true
		}
	}
	for _, object := range objects {
		ref := assignment.RefOf(object)
		if scratch[ref] {
			continue
		}
		pvcs := catalog.PVCsOf(object)
		data.PVCs = data.PVCs || ref.IsVolume() || pvcs.Templates || slices.ContainsFunc(pvcs.Names, func(name string) bool {
			return !scratch[assignment.Ref{Kind: "PersistentVolumeClaim", Namespace: ref.Namespace, Name: name}]
		})
		if data.Object == "" && catalog.MayHoldData(object) {
			data.Object = ref.String()
		}
	}
	return data
}
