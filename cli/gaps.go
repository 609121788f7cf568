package cli

import (
	"fmt"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"nave.dev/nave/pkg/text"
	"nave.dev/nave/pkg/tunnel"
)

// gaps has an entry for each reason why a cluster's answer was incomplete.
type gaps struct {
	mu  sync.Mutex
	all []tunnel.Gap
}

// warn reports each gap once. While following it reports every time, since a cluster may come and go.
func (g *gaps) warn(env *environment, gap tunnel.Gap, following bool) {
	if isNew := g.note(gap); isNew || following {
		env.notef("warning: %s: %s", gap.Cluster, gap.Cause)
	}
}

func (g *gaps) note(gap tunnel.Gap) (isNew bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if slices.Contains(g.all, gap) {
		return false
	}
	g.all = append(g.all, gap)
	return true
}

// incomplete names the clusters with gaps, and returns an error if there are any. Call it after all calls have ended.
func (g *gaps) incomplete() ([]string, error) {
	if len(g.all) == 0 {
		return nil, nil
	}
	clusters := sets.New[string]()
	for _, gap := range g.all {
		clusters.Insert(gap.Cluster)
	}
	return sets.List(clusters), fmt.Errorf("the answer is incomplete for %s", text.List(sets.List(clusters), 10))
}
