// Package room works out how many pods fit on a cluster's nodes, each pod on one node.
package room

import (
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"nave.dev/nave/api/v1alpha1"
)

// Plenty is the most that Fit reports.
const Plenty = 1 << 30

// Nodes is the free room of some nodes. It is immutable: Take returns a new one.
type Nodes []group

type group struct {
	count  int64
	free   []need
	taints []v1alpha1.Taint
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
	for _, g := range capacity.NodeGroups {
		if g.Count > 0 {
			nodes = append(nodes, group{int64(g.Count), parse(g.Free, 1, countsPods), slices.Clone(g.Taints)})
		}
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

// Fit returns how many of the pod fit.
func (n Nodes) Fit(pod Pod) int32 {
	var total int64
	for _, g := range n {
		total = min(total+g.count*g.fit(pod), Plenty)
	}
	return int32(total)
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
	if !pod.tolerates(g.taints) {
		return 0
	}
	fit := int64(Plenty)
	for _, n := range pod.needs {
		fit = min(fit, amountOf(g.free, n.name)/n.amount)
	}
	return fit
}

// holding returns count of the group's nodes, with each of the pod on every one.
func (g group) holding(pod Pod, each, count int64) group {
	free := slices.Clone(g.free)
	for i := range free {
		free[i].amount -= each * amountOf(pod.needs, free[i].name)
	}
	return group{count, free, g.taints}
}

func amountOf(list []need, name corev1.ResourceName) int64 {
	for _, n := range list {
		if n.name == name {
			return n.amount
		}
	}
	return 0
}
