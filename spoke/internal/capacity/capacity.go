// Package capacity tells the hub how much room the cluster's nodes have.
package capacity

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/usage"
	"nave.dev/nave/spoke/internal/pods"
)

// The limits of the SpokeCluster's schema.
const (
	maxResources = 32
	maxTaints    = 16
	maxGroups    = 64
)

// amounts counts CPU in thousandths, and every other resource in its unit.
type amounts map[corev1.ResourceName]int64

// measure returns the room that the pods leave on the nodes. The result does not depend on how either list is sorted, and never
// states more room than there is.
func measure(nodes []corev1.Node, all []*pods.Pod) *v1alpha1.Capacity {
	usable := slices.DeleteFunc(slices.Clone(nodes), func(node corev1.Node) bool { return !isReady(&node) || node.Spec.Unschedulable })
	slices.SortFunc(usable, func(a, b corev1.Node) int { return cmp.Compare(a.Name, b.Name) })
	allocatable := amounts{}
	for i := range usable {
		allocatable.add(usable[i].Status.Allocatable)
	}
	allocatable.keepForemost()

	reserved := reservations(all)
	free := amounts{}
	var groups []group
	var grouped []corev1.Node
	var kinds []string
	for i := range usable {
		node := &usable[i]
		left := amounts{}
		for name, offered := range node.Status.Allocatable {
			if amount := amountOf(name, offered); amount > 0 && allocatable[name] > 0 {
				left[name] = max(amount-reserved[node.Name][name], 0)
				free[name] += left[name]
			}
		}
		// The hub must not count on a node whose taints do not all fit in the report.
		if taints := barriers(node); len(taints) <= maxTaints {
			groups = append(groups, group{count: 1, free: left, taints: taints})
			grouped, kinds = append(grouped, *node), append(kinds, familyKey(slices.Sorted(maps.Keys(left)), taints))
		}
	}
	labels, setOf := describeLabels(grouped, kinds)
	for i := range groups {
		groups[i].labelSet = setOf[i]
	}
	total, requested := load(nodes, reserved)
	return &v1alpha1.Capacity{
		Nodes:         int32(len(nodes)),
		ReadyNodes:    int32(len(usable)),
		CordonedNodes: countCordoned(nodes),
		Total:         total.list(),
		Requested:     requested.list(),
		Allocatable:   allocatable.list(),
		Free:          free.list(),
		NodeGroups:    condense(groups, maxGroups),
		NodeLabels:    labels,
	}
}

// load adds up all nodes, since a pod keeps its requests on a node that takes no new pods.
func load(nodes []corev1.Node, reserved map[string]amounts) (total, requested amounts) {
	total, requested = amounts{}, amounts{}
	for i := range nodes {
		total.add(nodes[i].Status.Allocatable)
	}
	total.keepForemost()
	for i := range nodes {
		for name, amount := range reserved[nodes[i].Name] {
			if total[name] > 0 {
				requested[name] += amount
			}
		}
	}
	return total, requested
}

func countCordoned(nodes []corev1.Node) (count int32) {
	for i := range nodes {
		if isReady(&nodes[i]) && nodes[i].Spec.Unschedulable {
			count++
		}
	}
	return count
}

func isReady(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}

func reservations(all []*pods.Pod) map[string]amounts {
	byNode := map[string]amounts{}
	for _, pod := range all {
		if pod.NodeName == "" || pod.Finished {
			continue
		}
		if byNode[pod.NodeName] == nil {
			byNode[pod.NodeName] = amounts{}
		}
		byNode[pod.NodeName].add(pod.Requests)
		byNode[pod.NodeName][corev1.ResourcePods]++
	}
	return byNode
}

// barriers returns the taints that keep pods off a node, sorted.
func barriers(node *corev1.Node) []v1alpha1.Taint {
	var taints []v1alpha1.Taint
	for _, taint := range node.Spec.Taints {
		if taint.Effect != corev1.TaintEffectPreferNoSchedule {
			taints = append(taints, v1alpha1.Taint{Key: taint.Key, Value: taint.Value, Effect: taint.Effect})
		}
	}
	slices.SortFunc(taints, func(a, b v1alpha1.Taint) int {
		return cmp.Or(cmp.Compare(a.Key, b.Key), cmp.Compare(a.Effect, b.Effect))
	})
	return taints
}

func amountOf(name corev1.ResourceName, quantity resource.Quantity) int64 {
	if name == corev1.ResourceCPU {
		return quantity.MilliValue()
	}
	return quantity.Value()
}

func (a amounts) add(list corev1.ResourceList) {
	for name, quantity := range list {
		if amount := amountOf(name, quantity); amount > 0 {
			a[name] += amount
		}
	}
}

// keepForemost drops the resources that do not fit in the status, but never one that every pod needs.
func (a amounts) keepForemost() {
	others := slices.DeleteFunc(slices.Sorted(maps.Keys(a)), basic)
	for ; len(a) > maxResources; others = others[:len(others)-1] {
		delete(a, others[len(others)-1])
	}
}

func basic(name corev1.ResourceName) bool {
	return name == corev1.ResourceCPU || name == corev1.ResourceMemory || name == corev1.ResourcePods || name == corev1.ResourceEphemeralStorage
}

func (a amounts) list() corev1.ResourceList {
	if len(a) == 0 {
		return nil
	}
	list := make(corev1.ResourceList, len(a))
	for name, amount := range a {
		switch {
		case name == corev1.ResourceCPU:
			list[name] = *resource.NewMilliQuantity(amount, resource.DecimalSI)
		case usage.InBytes(name):
			list[name] = *resource.NewQuantity(amount, resource.BinarySI)
		default:
			list[name] = *resource.NewQuantity(amount, resource.DecimalSI)
		}
	}
	return list
}
