package rollout

import (
	"maps"
	"slices"

	"nave.dev/nave/pkg/text"
)

// whyNot returns what Input.Gate has against a target. It has nothing against a cluster's staying as it is.
func (p *planner) whyNot(c Cluster, target Target) string {
	if p.in.Gate == nil || (target.Revision == c.Revision && !target.Refresh) {
		return ""
	}
	return p.in.Gate(c.Name, target)
}

// admits reports whether a cluster may be sent a target, and otherwise notes that the target is held. Of several, the first
// is the one that the rollout is after.
func (p *planner) admits(c Cluster, target Target) bool {
	if p.whyNot(c, target) == "" {
		return true
	}
	if _, noted := p.Held[c.Name]; !noted {
		p.Held[c.Name] = target
	}
	return false
}

// offer is the only way in which a cluster's target changes, so that no revision passes a closed gate.
func (p *planner) offer(c Cluster, target Target) {
	if p.admits(c, target) {
		p.Targets[c.Name] = target
	}
}

func (p *planner) held(c Cluster) bool {
	_, held := p.Held[c.Name]
	return held
}

// holdsAmong says why the first of some clusters is held, and counts the others that are. It is empty if none is.
func (p *planner) holdsAmong(clusters []Cluster) string {
	held := map[string]Cluster{}
	for _, c := range clusters {
		if p.held(c) {
			held[c.Name] = c
		}
	}
	if len(held) == 0 {
		return ""
	}
	first := held[slices.Min(slices.Collect(maps.Keys(held)))]
	why := first.Name + " " + p.whyNot(first, p.Held[first.Name])
	if len(held) > 1 {
		why += " (and " + text.Count(len(held)-1, "more cluster") + " held)"
	}
	return why
}
