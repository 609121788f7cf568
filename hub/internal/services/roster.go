package services

import (
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/decide/placement"
	"nave.dev/nave/pkg/decide/traffic"
	"nave.dev/nave/pkg/names"
)

// roster holds the clusters, and what their ServiceIndexes say.
type roster struct {
	mu       *sync.RWMutex
	clusters map[string]*placement.Cluster
	indexes  map[string]index
}

// index is a ServiceIndex's status.
type index struct {
	namespaces, exports sets.Set[string]
}

func newRoster() roster {
	return roster{mu: &sync.RWMutex{}, clusters: map[string]*placement.Cluster{}, indexes: map[string]index{}}
}

// setCluster takes nil for a cluster that is gone.
func (r roster) setCluster(name string, cluster *placement.Cluster) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.clusters[name] = cluster
	if cluster == nil {
		delete(r.clusters, name)
	}
}

// setIndex returns the namespaces and the exports that have come or gone. It takes nil for an index that says nothing.
func (r roster) setIndex(cluster string, status *v1alpha1.ServiceIndexStatus) (changed index) {
	r.mu.Lock()
	defer r.mu.Unlock()
	before := r.indexes[cluster]
	delete(r.indexes, cluster)
	if status != nil {
		r.indexes[cluster] = index{namespaces: sets.New(status.Namespaces...), exports: sets.New(status.Exports...)}
	}
	after := r.indexes[cluster]
	return index{namespaces: before.namespaces.SymmetricDifference(after.namespaces), exports: before.exports.SymmetricDifference(after.exports)}
}

// exported returns the Services that any cluster exports in the namespaces that match.
func (r roster) exported(matches func(namespace string) bool) []string {
	r.mu.RLock()
	defer r.mu.RUnlock()
	found := sets.New[string]()
	for _, listed := range r.indexes {
		for name := range listed.exports {
			if matches(names.NamespaceOfLink(name)) {
				found.Insert(name)
			}
		}
	}
	return found.UnsortedList()
}

// members returns the clusters that have to do with a Service, sorted by name. A cluster whose index says nothing, as after a
// restore of the hub, keeps its import and its export.
func (r roster) members(name string, linkOf func(cluster string) *v1alpha1.ServiceLink) (members []traffic.Member) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	for _, cluster := range slices.Sorted(maps.Keys(r.clusters)) {
		listed, known := r.indexes[cluster]
		member := traffic.Member{Host: traffic.Host{Cluster: r.clusters[cluster]}, Link: linkOf(cluster), Exports: listed.exports.Has(name)}
		member.Open = listed.namespaces.Has(names.NamespaceOfLink(name))
		if !known && member.Link != nil {
			member.Open, member.Exports = true, member.Link.Spec.Export != nil
		}
		if member.Open || member.Exports || member.Link != nil {
			members = append(members, member)
		}
	}
	return members
}
