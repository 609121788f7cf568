package placement

import (
	"slices"

	"nave.dev/nave/pkg/assignment"
)

// SelectsOwnNodes returns a test for the clusters on which an override may change the pods' node selectors. The demand's
// selectors do not apply there, so every node counts as matching.
func SelectsOwnNodes(d assignment.Demand) func(*Cluster) bool {
	matchers := make([]Matcher, len(d.OwnSelectors))
	for i, match := range d.OwnSelectors {
		// Content with an invalid match is refused before it is placed.
		matchers[i], _ = NewMatcher(match)
	}
	return func(c *Cluster) bool {
		return c != nil && slices.ContainsFunc(matchers, func(m Matcher) bool { return m.Matches(c) })
	}
}

// unlabelled returns the cluster with nodes that match every selector.
func (c *Cluster) unlabelled() *Cluster {
	blind := *c
	blind.nodes, blind.emptied = c.nodes.Unlabelled(), c.emptied.Unlabelled()
	return &blind
}
