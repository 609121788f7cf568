package capacity

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"nave.dev/nave/api/v1alpha1"
)

// group is a number of nodes, each with at least this much free.
type group struct {
	count    int32
	free     amounts
	taints   []v1alpha1.Taint
	labelSet int32
}

// family holds the groups that may be merged: those with the same taints, the same label set and the same kinds of resource.
type family struct {
	key   string
	nodes int
	total amounts
	// resources lists the extended ones first, so that nodes with a free GPU sort apart from those without.
	resources []corev1.ResourceName
	groups    []group
}

// condense merges groups of one node into at most limit groups, giving up as little room as it can.
func condense(nodes []group, limit int) []v1alpha1.NodeGroup {
	families := familiesOf(nodes)
	families = families[:min(len(families), limit)]
	for excess := countGroups(families) - limit; excess > 0; excess = countGroups(families) - limit {
		// Merging half of the excess at a time keeps the costs nearly up to date, for far less work than one merge at a time.
		mergeCheapest(families, (excess+1)/2)
	}
	var condensed []v1alpha1.NodeGroup
	for _, f := range families {
		for _, g := range f.groups {
			condensed = append(condensed, v1alpha1.NodeGroup{Count: g.count, Free: g.free.list(), Taints: g.taints, LabelSet: &g.labelSet})
		}
	}
	return condensed
}

// familiesOf returns the most useful first: those without taints, then the largest. In each, equal nodes share a
// group, and the roomiest come first.
func familiesOf(nodes []group) []*family {
	byKey := map[string]*family{}
	for _, node := range nodes {
		all := slices.Sorted(maps.Keys(node.free))
		key := familyKey(all, node.taints) + strconv.Itoa(int(node.labelSet))
		if byKey[key] == nil {
			byKey[key] = &family{key: key, total: amounts{}, resources: scarcestFirst(all)}
		}
		byKey[key].add(node)
	}
	for _, f := range byKey {
		f.joinEquals()
	}
	tainted := func(f *family) int { return min(len(f.groups[0].taints), 1) }
	return slices.SortedFunc(maps.Values(byKey), func(a, b *family) int {
		return cmp.Or(cmp.Compare(tainted(a), tainted(b)), cmp.Compare(b.nodes, a.nodes), cmp.Compare(a.key, b.key))
	})
}

func familyKey(resources []corev1.ResourceName, taints []v1alpha1.Taint) string {
	var key strings.Builder
	for _, name := range resources {
		key.WriteString(string(name) + " ")
	}
	for _, taint := range taints {
		key.WriteString(taint.Key + "=" + taint.Value + ":" + string(taint.Effect) + " ")
	}
	return key.String()
}

func scarcestFirst(sorted []corev1.ResourceName) []corev1.ResourceName {
	return append(slices.DeleteFunc(slices.Clone(sorted), basic),
		corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourcePods, corev1.ResourceEphemeralStorage)
}

func (f *family) add(node group) {
	f.nodes++
	f.groups = append(f.groups, node)
	for name, amount := range node.free {
		f.total[name] += amount
	}
}

func (f *family) compare(a, b group) int {
	for _, name := range f.resources {
		if sign := cmp.Compare(b.free[name], a.free[name]); sign != 0 {
			return sign
		}
	}
	return 0
}

func (f *family) joinEquals() {
	slices.SortFunc(f.groups, f.compare)
	joined := f.groups[:1]
	for _, g := range f.groups[1:] {
		if last := &joined[len(joined)-1]; f.compare(*last, g) == 0 {
			last.count += g.count
		} else {
			joined = append(joined, g)
		}
	}
	f.groups = joined
}

func countGroups(families []*family) int {
	total := 0
	for _, f := range families {
		total += len(f.groups)
	}
	return total
}

// mergeCheapest merges up to the given number of neighbouring pairs, and at least one.
func mergeCheapest(families []*family, merges int) {
	type pair struct {
		a, b *group
		cost float64
	}
	var pairs []pair
	for _, f := range families {
		for i := 1; i < len(f.groups); i++ {
			pairs = append(pairs, pair{&f.groups[i-1], &f.groups[i], f.loss(f.groups[i-1], f.groups[i])})
		}
	}
	slices.SortStableFunc(pairs, func(a, b pair) int { return cmp.Compare(a.cost, b.cost) })
	merged := map[*group]bool{}
	for _, p := range pairs[:merges] {
		if merged[p.a] || merged[p.b] {
			continue
		}
		merged[p.a], merged[p.b] = true, true
		for name, amount := range p.b.free {
			p.a.free[name] = min(p.a.free[name], amount)
		}
		p.a.count, p.b.count = p.a.count+p.b.count, 0
	}
	for _, f := range families {
		f.groups = slices.DeleteFunc(f.groups, func(g group) bool { return g.count == 0 })
	}
}

// loss is the room that a merge would hide, in average nodes of the family, summed over resources.
func (f *family) loss(a, b group) float64 {
	total := 0.0
	for _, name := range f.resources {
		more, less := a, b
		if more.free[name] < less.free[name] {
			more, less = b, a
		}
		if hidden := more.free[name] - less.free[name]; hidden > 0 {
			total += float64(more.count) * float64(hidden) * float64(f.nodes) / float64(f.total[name])
		}
	}
	return total
}
