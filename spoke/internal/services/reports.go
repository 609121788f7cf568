package services

import (
	"maps"
	"slices"
	"sync"

	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/types"

	"nave.dev/nave/api/v1alpha1"
)

// report is what the last pass over a Service has to tell the hub.
type report struct {
	// made is false until a pass has found out what the cluster exports.
	made   bool
	export *v1alpha1.ExportedService
	// link and generation name the spec that was last carried out in full.
	link       types.UID
	generation int64
	// budget paces the writes that only tell of new endpoints.
	budget *rate.Limiter
}

// reports has an entry for each Service that the cluster exports or imports, by the name of its link.
type reports struct {
	mu     sync.Mutex
	byName map[string]report
}

func (r *reports) get(name string) (_ report, known bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	found, known := r.byName[name]
	return found, known
}

// edit makes an entry if there is none.
func (r *reports) edit(name string, change func(*report)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	entry, known := r.byName[name]
	if !known {
		entry.budget = rate.NewLimiter(rate.Every(endpointSpacing), endpointBurst)
	}
	change(&entry)
	r.byName[name] = entry
}

func (r *reports) add(name string) {
	r.edit(name, func(*report) {})
}

func (r *reports) drop(name string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.byName, name)
}

func (r *reports) names() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Collect(maps.Keys(r.byName))
}
