package room

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"nave.dev/nave/api/v1alpha1"
)

// Report is a cluster's room in a form that can be turned back into node groups.
type Report []reportedGroup

// reportedGroup is a node group, and the groups that Take has split it into.
type reportedGroup struct {
	v1alpha1.NodeGroup
	left Nodes
}

// NewReport parses a cluster's capacity as NewNodes does.
func NewReport(capacity *v1alpha1.Capacity) Report {
	groups := slices.DeleteFunc(slices.Clone(capacity.NodeGroups), func(g v1alpha1.NodeGroup) bool { return g.Count <= 0 })
	if len(capacity.NodeGroups) == 0 {
		groups = append(groups, v1alpha1.NodeGroup{Free: capacity.Free})
	}
	var report Report
	for i, parsed := range NewNodes(capacity) {
		report = append(report, reportedGroup{groups[i], Nodes{parsed}})
	}
	return report
}

// Take is Nodes.Take, in place.
func (r Report) Take(pod Pod, replicas int32) {
	for i := range r {
		taken := min(replicas, r[i].left.Fit(pod))
		r[i].left, replicas = r[i].left.Take(pod, taken), replicas-taken
	}
}

// NodeGroups returns the room that is left.
func (r Report) NodeGroups() (groups []v1alpha1.NodeGroup) {
	for _, reported := range r {
		for _, g := range reported.left {
			free := corev1.ResourceList{}
			for name, stated := range reported.Free {
				free[name] = *resource.NewQuantity(amountOf(g.free, name), stated.Format)
				if name == corev1.ResourceCPU {
					free[name] = *resource.NewMilliQuantity(amountOf(g.free, name), stated.Format)
				}
			}
			groups = append(groups, v1alpha1.NodeGroup{Count: int32(g.count), Free: free, Taints: reported.Taints, LabelSet: reported.LabelSet})
		}
	}
	return groups
}
