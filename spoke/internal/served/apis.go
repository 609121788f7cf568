package served

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"nave.dev/nave/api/v1alpha1"
)

// apisOf returns the entries of status.apis. An API whose discovery has failed keeps its last entry: it may only be restarting, and
// a chart that took it for gone would drop the objects that use it.
func apisOf(lists []*metav1.APIResourceList, failed map[schema.GroupVersion]error, last []string) (apis []string) {
	unknown := sets.New[string]()
	for version := range failed {
		unknown.Insert(version.String())
	}
	for _, list := range lists {
		kinds := sets.New[string]()
		for _, resource := range list.APIResources {
			kinds.Insert(resource.Kind)
		}
		if entry := strings.Join(append([]string{list.GroupVersion}, sets.List(kinds)...), " "); !unknown.Has(list.GroupVersion) && len(entry) <= v1alpha1.MaxAPILength {
			apis = append(apis, entry)
		}
	}
	for _, entry := range last {
		if version, _, _ := strings.Cut(entry, " "); unknown.Has(version) {
			apis = append(apis, entry)
		}
	}
	slices.Sort(apis)
	return apis[:min(len(apis), v1alpha1.MaxAPIs)]
}
