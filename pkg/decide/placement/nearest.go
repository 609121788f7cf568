package placement

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sergi/go-diff/diffmatchpatch"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/util/sets"

	"nave.dev/nave/pkg/text"
)

const (
	// maxMisses is how many of a match's names and requirements get a hint.
	maxMisses = 2
	// maxQuoted bounds the words for one requirement, which may list any number of values.
	maxQuoted = 120
	// maxHint leaves room in a message for the words before the hint.
	maxHint = 800
)

// Misses says what the match asks for and none of some clusters has, and names the nearest that they do have. Each part starts
// with "none", meaning none of the clusters. It is empty if the match takes one of them, and lists no other name than theirs. It
// depends on nothing but the clusters' names and labels, so a status that holds it is not rewritten for any other change.
func (m Matcher) Misses(clusters []*Cluster) string {
	if len(clusters) == 0 {
		return ""
	}
	misses := m.missingNames(clusters)
	if !slices.ContainsFunc(clusters, m.Matches) {
		misses = append(misses, m.missingLabels(clusters)...)
	}
	if len(misses) == 0 && !slices.ContainsFunc(clusters, m.Matches) {
		misses = append(misses, m.nearestCluster(clusters))
	}
	return text.Clip(strings.Join(misses[:min(len(misses), maxMisses)], "; "), maxHint)
}

func (m Matcher) missingNames(clusters []*Cluster) (misses []string) {
	known := sets.New[string]()
	for _, c := range clusters {
		known.Insert(c.Name)
	}
	missing := sets.List(m.names.Difference(known))
	for _, name := range missing[:min(len(missing), maxMisses)] {
		distances := map[string]int{}
		for candidate := range known {
			distances[candidate] = distance(name, candidate)
		}
		misses = append(misses, "none is named "+text.Clip(name, maxQuoted)+nearestOf(distances))
	}
	return misses
}

func (m Matcher) requirements() labels.Requirements {
	if m.selector == nil {
		return nil
	}
	requirements, _ := m.selector.Requirements()
	return requirements
}

// missingLabels describes the requirements that no cluster meets, each taken by itself.
func (m Matcher) missingLabels(clusters []*Cluster) (misses []string) {
	for _, r := range m.requirements() {
		if len(misses) < maxMisses && !slices.ContainsFunc(clusters, func(c *Cluster) bool { return r.Matches(labels.Set(c.Labels)) }) {
			misses = append(misses, "none matches "+text.Clip(r.String(), maxQuoted)+nearestOf(labelDistances(r, clusters)))
		}
	}
	return misses
}

// labelDistances says how far each of the clusters' labels is from a requirement. If some cluster has the requirement's key, the
// value is what is wrong, and other keys are left out.
func labelDistances(r labels.Requirement, clusters []*Cluster) map[string]int {
	keyKnown := slices.ContainsFunc(clusters, func(c *Cluster) bool { return labels.Set(c.Labels).Has(r.Key()) })
	var wanted []string
	if r.Operator() == selection.Equals || r.Operator() == selection.In {
		wanted = r.Values().List()
		wanted = wanted[:min(len(wanted), maxNamed)]
	}
	distances := map[string]int{}
	for _, c := range clusters {
		for key, value := range c.Labels {
			label := key + "=" + value
			if _, done := distances[label]; done || keyKnown && key != r.Key() {
				continue
			}
			distances[label] = keyDistance(r.Key(), key) + leastDistance(wanted, value)
		}
	}
	return distances
}

// nearestCluster is for a match whose parts are each met by some cluster, and all by none.
func (m Matcher) nearestCluster(clusters []*Cluster) string {
	unmet := func(c *Cluster) (count int) {
		if m.names != nil && !m.names.Has(c.Name) {
			// Whoever names clusters is more likely to be wrong about their labels.
			count += len(m.requirements()) + 1
		}
		for _, r := range m.requirements() {
			if !r.Matches(labels.Set(c.Labels)) {
				count++
			}
		}
		return count
	}
	nearest := slices.MinFunc(clusters, func(a, b *Cluster) int { return cmp.Or(cmp.Compare(unmet(a), unmet(b)), cmp.Compare(a.Name, b.Name)) })
	has := sets.New[string]()
	for _, r := range m.requirements() {
		if value, labelled := nearest.Labels[r.Key()]; labelled {
			has.Insert(r.Key() + "=" + value)
		} else {
			has.Insert("no label " + r.Key())
		}
	}
	return fmt.Sprintf("none meets all of it (nearest: %s, with %s)", nearest.Name, text.List(sets.List(has), maxNamed))
}

// nearestLabel ends the verdict on a cluster that the selector does not take, with the label that comes closest.
func (m Matcher) nearestLabel(c *Cluster) string {
	for _, r := range m.requirements() {
		if !r.Matches(labels.Set(c.Labels)) {
			if ranked := byDistance(labelDistances(r, []*Cluster{c})); len(ranked) > 0 {
				return " (nearest: " + ranked[0] + ")"
			}
		}
	}
	return ""
}

func nearestOf(distances map[string]int) string {
	ranked := byDistance(distances)
	if len(ranked) == 0 {
		return ""
	}
	return " (nearest: " + strings.Join(ranked[:min(len(ranked), maxNamed)], ", ") + ")"
}

func byDistance(distances map[string]int) []string {
	return slices.SortedFunc(maps.Keys(distances), func(a, b string) int {
		return cmp.Or(cmp.Compare(distances[a], distances[b]), cmp.Compare(a, b))
	})
}

// keyDistance counts a forgotten prefix, as of topology.kubernetes.io/region, as one mistake.
func keyDistance(wanted, key string) int {
	unprefixed := func(key string) string { return key[strings.IndexByte(key, '/')+1:] }
	return min(distance(wanted, key), 1+distance(unprefixed(wanted), unprefixed(key)))
}

func leastDistance(wanted []string, value string) (least int) {
	for i, one := range wanted {
		if d := distance(one, value); i == 0 || d < least {
			least = d
		}
	}
	return least
}

// distance counts the edits between two words, whatever their case.
func distance(a, b string) int {
	differ := diffmatchpatch.New()
	// With a timeout, the result would depend on the machine's load.
	differ.DiffTimeout = 0
	return differ.DiffLevenshtein(differ.DiffMain(strings.ToLower(a), strings.ToLower(b), false))
}
