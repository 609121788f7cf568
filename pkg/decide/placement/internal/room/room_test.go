package room

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"nave.dev/nave/api/v1alpha1"
)

// list parses "cpu=1 memory=2Gi".
func list(text string) corev1.ResourceList {
	resources := corev1.ResourceList{}
	for pair := range strings.FieldsSeq(text) {
		name, quantity, _ := strings.Cut(pair, "=")
		resources[corev1.ResourceName(name)] = resource.MustParse(quantity)
	}
	return resources
}

func nodes(count int32, free string, taints ...v1alpha1.Taint) v1alpha1.NodeGroup {
	return v1alpha1.NodeGroup{Count: count, Free: list(free), Taints: taints}
}

func cluster(groups ...v1alpha1.NodeGroup) *v1alpha1.Capacity {
	return &v1alpha1.Capacity{NodeGroups: groups}
}

func TestAPodMustFitOnOneNode(t *testing.T) {
	gpu := v1alpha1.Taint{Key: "gpu", Value: "80", Effect: corev1.TaintEffectNoSchedule}
	for _, c := range []struct {
		reason      string
		capacity    *v1alpha1.Capacity
		requests    string
		tolerations []corev1.Toleration
		fit         int32
		shortage    string // once those are placed
	}{
		{"the sum over nodes is no room", cluster(nodes(10, "cpu=1500m")), "cpu=4", nil, 0, "needs 4 CPU on one node; the most free is 1.5"},
		{"the scarcest resource counts", cluster(nodes(2, "cpu=8 memory=5Gi")), "cpu=1 memory=2Gi", nil, 4, "needs 2Gi memory on one node; the most free is 1Gi"},
		{
			"two resources must be on the same node", cluster(nodes(1, "cpu=8 memory=1Gi"), nodes(1, "cpu=1 memory=8Gi")), "cpu=2 memory=2Gi", nil, 0,
			"needs 2 CPU and 2Gi memory and a place for a pod on one node; no node has all of that free",
		},
		{"a pod without requests takes a place", cluster(nodes(2, "cpu=8 pods=3")), "", nil, 6, "no node has a place for another pod"},
		{"an unreported resource is absent", cluster(nodes(1, "cpu=8")), "nvidia.com/gpu=1", nil, 0, "needs 1 nvidia.com/gpu on one node; the most free is 0"},
		{"a node's taint repels", cluster(nodes(1, "cpu=8", gpu)), "cpu=1", nil, 0, "the nodes with room have the taint gpu=80:NoSchedule, which the pod does not tolerate"},
		{
			"a toleration admits", cluster(nodes(1, "nvidia.com/gpu=2", gpu)), "nvidia.com/gpu=1",
			[]corev1.Toleration{{Key: "gpu", Operator: corev1.TolerationOpGt, Value: "40"}}, 2, "needs 1 nvidia.com/gpu on one node; the most free is 0",
		},
		{
			"a toleration of another value does not", cluster(nodes(1, "cpu=8", gpu)), "cpu=1",
			[]corev1.Toleration{{Key: "gpu", Value: "40"}}, 0, "the nodes with room have the taint gpu=80:NoSchedule, which the pod does not tolerate",
		},
		{"without groups the nodes share alike", &v1alpha1.Capacity{ReadyNodes: 2, Free: list("cpu=6")}, "cpu=2", nil, 2, "needs 2 CPU on one node; the most free is 1"},
		{"an overcommitted node has nothing", cluster(nodes(1, "cpu=-3")), "cpu=1", nil, 0, "needs 1 CPU on one node; the most free is 0"},
		{"no report is no room", nil, "cpu=1", nil, 0, "no ready node is reported"},
	} {
		t.Run(c.reason, func(t *testing.T) {
			free, pod := NewNodes(c.capacity), NewPod(list(c.requests), c.tolerations, Selector{})
			if got := free.Take(pod, c.fit).Shortage(pod); got != c.shortage {
				t.Errorf("shortage is %q, want %q", got, c.shortage)
			}
			if got := free.Fit(pod); got != c.fit {
				t.Errorf("%d fit, want %d", got, c.fit)
			}
		})
	}
}

func TestEachPodTakenLeavesRoomForOneFewer(t *testing.T) {
	free, pod := NewNodes(cluster(nodes(3, "cpu=4"), nodes(2, "cpu=2500m"))), NewPod(list("cpu=1"), nil, Selector{})
	for taken := range int32(20) {
		if got, want := free.Take(pod, taken).Fit(pod), max(16-taken, 0); got != want {
			t.Errorf("after %d, %d fit, want %d", taken, got, want)
		}
	}
}

func TestAbsurdQuantitiesDoNotWrapAround(t *testing.T) {
	if got := NewNodes(cluster(nodes(1<<31-1, "cpu=1e30"))).Fit(NewPod(list("cpu=1m"), nil, Selector{})); got != Plenty {
		t.Errorf("%d fit in a vast cluster, want %d", got, Plenty)
	}
	if got := NewNodes(cluster(nodes(1, "cpu=64"))).Fit(NewPod(list("cpu=1e30"), nil, Selector{})); got != 0 {
		t.Errorf("%d of a vast pod fit", got)
	}
}
