package room

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"nave.dev/nave/pkg/usage"
)

// Shortage says why one more of the pod does not fit. It gives numbers, and names any selector or taint that keeps the pod
// off nodes with room.
func (n Nodes) Shortage(pod Pod) string {
	if len(n) == 0 {
		return "no ready node is reported"
	}
	selected := n.where(func(g group) bool { return pod.selector.matches(g.labels) })
	if len(selected) == 0 {
		return "no node matches " + pod.selector.String()
	}
	usable := selected.where(func(g group) bool { return g.admits(pod) })
	// Of the nodes that have room, those that match are held back by a taint, and the others by the selector.
	hasRoom := func(g group) bool { return g.room(pod) > 0 && !g.admits(pod) }
	tainted := selected.where(hasRoom)
	switch {
	case len(tainted) > 0 && !usable.Suit(pod):
		return "the nodes with room have " + tainted.repel(pod)
	case len(tainted) > 0:
		return usable.lack(pod) + "; the nodes with room have " + tainted.repel(pod)
	case len(usable) == 0:
		return "no node has room, and some have " + selected.repel(pod)
	case slices.ContainsFunc(n, hasRoom):
		return usable.lack(pod) + "; the nodes with room do not match " + pod.selector.String()
	}
	return usable.lack(pod)
}

func (n Nodes) where(keep func(group) bool) Nodes {
	return slices.DeleteFunc(slices.Clone(n), func(g group) bool { return !keep(g) })
}

// repel names one taint that keeps the pod off these nodes. It prefers the taint of a resource that the pod requests, since
// that toleration is the most likely to have been forgotten.
func (n Nodes) repel(pod Pod) string {
	var all []*taint
	for _, g := range n {
		all = append(all, pod.repelledBy(g.taints))
	}
	requested := func(t *taint) int64 { return min(amountOf(pod.needs, corev1.ResourceName(t.Key)), 1) }
	t := slices.MinFunc(all, func(a, b *taint) int {
		return cmp.Or(cmp.Compare(requested(b), requested(a)), cmp.Compare(a.Key, b.Key), cmp.Compare(a.Value, b.Value), cmp.Compare(a.Effect, b.Effect))
	})
	named := corev1.Taint{Key: t.Key, Value: t.Value, Effect: t.Effect}
	return "the taint " + named.ToString() + ", which the pod does not tolerate"
}

// lack says in numbers what the nodes are short of.
func (n Nodes) lack(pod Pod) string {
	var all []string
	for _, need := range pod.needs {
		most := n.most(need.name)
		switch {
		case most >= need.amount:
			all = append(all, need.String())
		case need.name == corev1.ResourcePods:
			return "no node has a place for another pod"
		default:
			return fmt.Sprintf("needs %s on one node; the most free is %s", need, format(need.name, most))
		}
	}
	return fmt.Sprintf("needs %s on one node; no node has all of that free", strings.Join(all, " and "))
}

func (n Nodes) most(name corev1.ResourceName) (most int64) {
	for _, g := range n {
		most = max(most, amountOf(g.free, name))
	}
	return most
}

func (n need) String() string {
	switch n.name {
	case corev1.ResourcePods:
		return "a place for a pod"
	case corev1.ResourceCPU:
		return format(n.name, n.amount) + " CPU"
	default:
		return format(n.name, n.amount) + " " + string(n.name)
	}
}

func format(name corev1.ResourceName, amount int64) string {
	value, suffix := float64(amount), ""
	switch {
	case name == corev1.ResourceCPU:
		return strconv.FormatFloat(value/1000, 'f', -1, 64)
	case usage.InBytes(name):
		for _, larger := range []string{"Ki", "Mi", "Gi", "Ti"} {
			if value >= 1024 {
				value, suffix = value/1024, larger
			}
		}
	}
	return strconv.FormatFloat(math.Floor(value*100)/100, 'f', -1, 64) + suffix
}
