// Package room works out how many pods fit on a cluster's nodes, each pod on one node.
package room

import (
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/podspec"
)

// Plenty is the most that Fit reports.
const Plenty = 1 << 30

// Nodes is the free room of some nodes. It is immutable: Take returns a new one.
type Nodes []group

type group struct {
	count  int64
	free   []need
	taints []taint
	labels *nodeLabels // nil if they are not known
}

type taint struct {
	v1alpha1.Taint
	// toleratedOnRequest says that the key is an extended resource, and that the API server gives each pod which requests it
	// the toleration, as the admission plugin ExtendedResourceToleration does.
	toleratedOnRequest bool
}

// NewNodes parses a cluster's report. Without node groups, its nodes count as equally free.
func NewNodes(capacity *v1alpha1.Capacity) Nodes {
	if capacity == nil {
		return nil
	}
	_, countsPods := capacity.Allocatable[corev1.ResourcePods]
	if len(capacity.NodeGroups) == 0 && capacity.ReadyNodes > 0 {
		count := int64(capacity.ReadyNodes)
		return Nodes{{count: count, free: parse(capacity.Free, count, countsPods)}}
	}
	nodes := make(Nodes, 0, len(capacity.NodeGroups))
	sets := labelSets(capacity.NodeLabels)
	for _, g := range capacity.NodeGroups {
		if g.Count <= 0 {
			continue
		}
		parsed := group{count: int64(g.Count), free: parse(g.Free, 1, countsPods)}
		for _, t := range g.Taints {
			onRequest := t.Effect == corev1.TaintEffectNoSchedule && podspec.IsExtended(corev1.ResourceName(t.Key)) &&
				!slices.Contains(capacity.ExplicitTolerations, t.Key)
			parsed.taints = append(parsed.taints, taint{t, onRequest})
		}
		if i := g.LabelSet; i != nil && *i >= 0 && int(*i) < len(sets) {
			parsed.labels = &sets[*i]
		}
		nodes = append(nodes, parsed)
	}
	return nodes
}

func parse(list corev1.ResourceList, nodes int64, countsPods bool) []need {
	free := make([]need, 0, len(list)+1)
	for name, quantity := range list {
		free = append(free, need{name, amount(name, quantity) / nodes})
	}
	if _, stated := list[corev1.ResourcePods]; !stated && !countsPods {
		free = append(free, need{corev1.ResourcePods, math.MaxInt64})
	}
	return free
}

// Emptied estimates the room that the nodes would have without pods, which is the room of a new node of their kind. A
// cluster reports only the total allocatable, so each node gets an equal part of the total, or its free room if that is
// more.
func (n Nodes) Emptied(allocatable corev1.ResourceList) Nodes {
	offering := map[corev1.ResourceName]int64{}
	for _, g := range n {
		for _, free := range g.free {
			offering[free.name] += g.count
		}
	}
	emptied := slices.Clone(n)
	for i := range emptied {
		g := &emptied[i]
		g.free = slices.Clone(g.free)
		for j, free := range g.free {
			g.free[j].amount = max(free.amount, amount(free.name, allocatable[free.name])/offering[free.name])
		}
	}
	return emptied
}

// Unlabelled returns the nodes as if their labels were not known.
func (n Nodes) Unlabelled() Nodes {
	unlabelled := slices.Clone(n)
	for i := range unlabelled {
		unlabelled[i].labels = nil
	}
	return unlabelled
}

// Fit returns how many of the pod fit.
func (n Nodes) Fit(pod Pod) int32 {
	var total int64
	for _, g := range n {
		total = min(total+g.count*g.fit(pod), Plenty)
	}
	return int32(total)
}

// Suit reports whether some node is of a kind that the pod can run on, whether or not it has room now.
func (n Nodes) Suit(pod Pod) bool {
	return slices.ContainsFunc(n, func(g group) bool { return g.admits(pod) && g.offers(pod) })
}

// Take returns what is left after placing that many of the pod, or as many as fit, filling one node after another.
func (n Nodes) Take(pod Pod, replicas int32) Nodes {
	if replicas <= 0 {
		return n
	}
	left := int64(replicas)
	after := make(Nodes, 0, len(n)+2)
	for _, g := range n {
		if each := g.fit(pod); each > 0 && left > 0 {
			if filled := min(g.count, left/each); filled > 0 {
				after = append(after, g.holding(pod, each, filled))
				g.count, left = g.count-filled, left-filled*each
			}
			if g.count > 0 && left > 0 {
				after = append(after, g.holding(pod, left, 1))
				g.count, left = g.count-1, 0
			}
		}
		if g.count > 0 {
			after = append(after, g)
		}
	}
	return after
}

// fit is how many of the pod fit on each node of the group.
func (g group) fit(pod Pod) int64 {
	if room := g.room(pod); room > 0 && g.admits(pod) {
		return room
	}
	return 0
}

func (g group) admits(pod Pod) bool {
	return pod.repelledBy(g.taints) == nil && pod.selector.matches(g.labels)
}

// offers says that the nodes have each resource that the pod needs, free or not.
func (g group) offers(pod Pod) bool {
	return !slices.ContainsFunc(pod.needs, func(wanted need) bool {
		return !slices.ContainsFunc(g.free, func(n need) bool { return n.name == wanted.name })
	})
}

// room is fit without regard to taints and labels.
func (g group) room(pod Pod) int64 {
	fit := int64(Plenty)
	for _, n := range pod.needs {
		fit = min(fit, amountOf(g.free, n.name)/n.amount)
	}
	return fit
}

// holding returns a group of count nodes like these, with each more replicas of the pod on every node.
func (g group) holding(pod Pod, each, count int64) group {
	free := slices.Clone(g.free)
	for i := range free {
		free[i].amount -= each * amountOf(pod.needs, free[i].name)
	}
	return group{count, free, g.taints, g.labels}
}

func amountOf(list []need, name corev1.ResourceName) int64 {
	for _, n := range list {
		if n.name == name {
			return n.amount
		}
	}
	return 0
}
