package capacity

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"nave.dev/nave/api/v1alpha1"
)

const (
	// The limits of the SpokeCluster's schema.
	maxLabels, maxLabelSets, maxOmitted = 256, 32, 64

	// maxLabelBytes bounds the stated keys and values together.
	maxLabelBytes = 16 << 10
)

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
	variants := variantsOf(nodes)
	for _, key := range foremostFirst(variants) {
		switch {
		case stated < maxLabels && l.state(key, variants[key]):
			stated++
		case len(l.report.Omitted) < maxOmitted:
			l.report.Omitted = append(l.report.Omitted, key)
		default:
			l.report.Truncated = true
		}
	}
	slices.Sort(l.report.Omitted)
	return &l.report, l.setOf
}

// variantsOf counts, for each label key, the kinds of node that the key alone tells apart. It stops counting a key's values once
// there are too many to state.
func variantsOf(nodes []corev1.Node) map[string]int {
	labelled, variants, seen := map[string]int{}, map[string]int{}, map[[2]string]bool{}
	for i := range nodes {
		for key, value := range nodes[i].Labels {
			labelled[key]++
			if label := [2]string{key, value}; !seen[label] && variants[key] <= maxLabelSets {
				seen[label] = true
				variants[key]++
			}
		}
	}
	for key, count := range labelled {
		if count < len(nodes) {
			// The nodes without the key are one more kind.
			variants[key]++
		}
	}
	return variants
}

// foremostFirst returns the operating system and the architecture first, and then the keys that split the nodes least.
func foremostFirst(variants map[string]int) []string {
	rank := maps.Clone(variants)
	rank[corev1.LabelOSStable], rank[corev1.LabelArchStable] = 0, 0
	return slices.SortedFunc(maps.Keys(variants), func(a, b string) int { return cmp.Or(cmp.Compare(rank[a], rank[b]), cmp.Compare(a, b)) })
}

// state adds a key to the report, and reports whether there was space for it.
func (l *labelling) state(key string, variants int) bool {
	next, setOf := l.report, l.setOf
	switch {
	case key == corev1.LabelHostname || variants > maxLabelSets:
		// Every node would be a group of its own.
		return false
	case variants == 1:
		next.Common = labels.Merge(next.Common, labels.Set{key: l.nodes[0].Labels[key]})
	default:
		next.Sets, setOf = l.split(key)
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
				set.Labels = labels.Merge(set.Labels, labels.Set{key: v.value})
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

func sizeOf(report *v1alpha1.NodeLabels) (bytes int) {
	for _, set := range append([]v1alpha1.LabelSet{{Labels: report.Common}}, report.Sets...) {
		for key, value := range set.Labels {
			bytes += len(key) + len(value)
		}
	}
	return bytes
}
