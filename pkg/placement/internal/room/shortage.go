package room

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// Shortage says in numbers why one more of the pod does not fit.
func (n Nodes) Shortage(pod Pod) string {
	if len(n) == 0 {
		return "no ready node is reported"
	}
	usable := slices.DeleteFunc(slices.Clone(n), func(g group) bool { return !pod.tolerates(g.taints) })
	if len(usable) == 0 {
		return "every node has a taint that the pod does not tolerate"
	}
	var all []string
	for _, need := range pod.needs {
		most := usable.most(need.name)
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
	case name == corev1.ResourceMemory, name == corev1.ResourceEphemeralStorage,
		strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix):
		for _, larger := range []string{"Ki", "Mi", "Gi", "Ti"} {
			if value >= 1024 {
				value, suffix = value/1024, larger
			}
		}
	}
	return strconv.FormatFloat(math.Floor(value*100)/100, 'f', -1, 64) + suffix
}
