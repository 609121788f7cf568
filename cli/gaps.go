package cli

import (
	"fmt"
	"slices"
	"sync"

	"nave.dev/nave/pkg/text"
	"nave.dev/nave/pkg/tunnel"
)

// gaps is what the answers of one command have lacked.
type gaps struct {
	env *environment
	// repeat tells of a gap each time, for a cluster that may come and go.
	repeat bool

	mu  sync.Mutex
	all []tunnel.Gap
}

func (g *gaps) add(gap tunnel.Gap) {
	g.mu.Lock()
	defer g.mu.Unlock()
	known := slices.Contains(g.all, gap)
	if !known {
		g.all = append(g.all, gap)
	}
	if !known || g.repeat {
		g.env.notef("warning: %s: %s", gap.Cluster, gap.Cause)
	}
}

func (g *gaps) clusters() (names []string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, gap := range g.all {
		names = append(names, gap.Cluster)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (g *gaps) err() error {
	if clusters := g.clusters(); len(clusters) > 0 {
		return fmt.Errorf("the answer is incomplete for %s", text.List(clusters, 10))
	}
	return nil
}
