package capacity

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"nave.dev/nave/api/v1alpha1"
)

const (
	// The limits of the SpokeCluster's schema.
	maxLabels, maxLabelSets, maxOmitted = 256, 32, 64

	// maxLabelBytes bounds the stated keys and values together.
	maxLabelBytes = 16 << 10
)

// labelKey is what the nodes have of one label.
type labelKey struct {
	name  string
	nodes int
	// values stops growing once there are too many to state.
	values map[string]bool
}

// variants counts the kinds of node that the key alone tells apart.
func (k *labelKey) variants(nodes int) int {
	if k.nodes < nodes {
		return len(k.values) + 1
	}
	return len(k.values)
}

// labelling sorts nodes into label sets, one key after another.
type labelling struct {
	nodes []corev1.Node
	// kinds tells, by node, which differ in their taints or resources, and so need groups of their own.
	kinds []string
	// setOf is by node.
	setOf  []int32
	report v1alpha1.NodeLabels
}

// describeLabels reports as many of the nodes' labels as fit, and returns each node's label set. The nodes must be sorted.
func describeLabels(nodes []corev1.Node, kinds []string) (*v1alpha1.NodeLabels, []int32) {
	if len(nodes) == 0 {
		return nil, nil
	}
	l := &labelling{nodes: nodes, kinds: kinds, setOf: make([]int32, len(nodes))}
	l.report.Sets = []v1alpha1.LabelSet{{}}
	stated := 0
	for _, key := range keysOf(nodes) {
		switch {
		case stated < maxLabels && l.state(key):
			stated++
		case len(l.report.Omitted) < maxOmitted:
			l.report.Omitted = append(l.report.Omitted, key.name)
		default:
			l.report.Truncated = true
		}
	}
	slices.Sort(l.report.Omitted)
	return &l.report, l.setOf
}

// keysOf returns the operating system and the architecture first, and then the keys that split the nodes least.
func keysOf(nodes []corev1.Node) []*labelKey {
	byName := map[string]*labelKey{}
	for i := range nodes {
		for name, value := range nodes[i].Labels {
			key := byName[name]
			if key == nil {
				key = &labelKey{name: name, values: map[string]bool{}}
				byName[name] = key
			}
			key.nodes++
			if len(key.values) <= maxLabelSets {
				key.values[value] = true
			}
		}
	}
	rank := func(k *labelKey) int {
		if k.name == corev1.LabelOSStable || k.name == corev1.LabelArchStable {
			return 0
		}
		return k.variants(len(nodes))
	}
	return slices.SortedFunc(maps.Values(byName), func(a, b *labelKey) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.name, b.name))
	})
}

// state adds a key to the report, and reports whether there was space for it.
func (l *labelling) state(key *labelKey) bool {
	next, setOf := l.report, l.setOf
	switch variants := key.variants(len(l.nodes)); {
	case key.name == corev1.LabelHostname || variants > maxLabelSets:
		// Every node would be a group of its own.
		return false
	case variants == 1:
		next.Common = with(next.Common, key.name, l.nodes[0].Labels[key.name])
	default:
		next.Sets, setOf = l.split(key.name)
		if len(next.Sets) > maxLabelSets || l.families(setOf) > max(l.families(l.setOf), maxLabelSets) {
			return false
		}
	}
	if sizeOf(&next) > maxLabelBytes {
		return false
	}
	l.report, l.setOf = next, setOf
	return true
}

// split returns the sets that tell a further key apart, and each node's.
func (l *labelling) split(key string) (sets []v1alpha1.LabelSet, setOf []int32) {
	type variant struct {
		set     int32
		value   string
		present bool
	}
	indexes := map[variant]int32{}
	setOf = make([]int32, len(l.nodes))
	for i := range l.nodes {
		v := variant{set: l.setOf[i]}
		v.value, v.present = l.nodes[i].Labels[key]
		if _, known := indexes[v]; !known {
			set := l.report.Sets[v.set]
			if v.present {
				set.Labels = with(set.Labels, key, v.value)
			}
			indexes[v], sets = int32(len(sets)), append(sets, set)
		}
		setOf[i] = indexes[v]
	}
	return sets, setOf
}

// families counts the groups that the nodes need at least. More label sets must not push a kind of node out of the report.
func (l *labelling) families(setOf []int32) int {
	type family struct {
		kind string
		set  int32
	}
	all := map[family]bool{}
	for i, set := range setOf {
		all[family{l.kinds[i], set}] = true
	}
	return len(all)
}

func with(labels map[string]string, key, value string) map[string]string {
	more := map[string]string{key: value}
	maps.Copy(more, labels)
	return more
}

func sizeOf(report *v1alpha1.NodeLabels) (bytes int) {
	for _, set := range append([]v1alpha1.LabelSet{{Labels: report.Common}}, report.Sets...) {
		for key, value := range set.Labels {
			bytes += len(key) + len(value)
		}
	}
	return bytes
}
