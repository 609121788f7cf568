package membership_test

import (
	"context"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/rig"
)

func TestCapacityFollowsNodesAndPods(t *testing.T) {
	t.Parallel()
	const gpu = "example.com/gpu"
	s := takeSpoke(t)
	name, _ := s.becomeMember(t)
	await := func(nodes int32, cpu, gpus string) (capacity *v1alpha1.Capacity) {
		t.Helper()
		rig.Eventually(t, func() error {
			capacity = get(t, hub, member(name)).Status.Capacity
			if capacity == nil {
				return rig.Expect(false, "no capacity")
			}
			freeGPUs := ""
			if quantity, has := capacity.Free[gpu]; has {
				freeGPUs = quantity.String()
			}
			return rig.Expect(capacity.ReadyNodes == nodes && capacity.Free.Cpu().String() == cpu && freeGPUs == gpus,
				"want %d nodes, %s CPU and %q GPUs, got %+v", nodes, cpu, gpus, capacity)
		})
		return capacity
	}
	create := func(object client.Object) {
		rig.Must(t, s.Create(t.Context(), object))
		t.Cleanup(func() {
			rig.Must(t, client.IgnoreNotFound(s.Delete(context.WithoutCancel(t.Context()), object, client.GracePeriodSeconds(0))))
		})
	}
	await(2, "16", "")

	room := corev1.ResourceList{"cpu": resource.MustParse("4"), "pods": resource.MustParse("10"), gpu: resource.MustParse("2")}
	node := &corev1.Node{
		ObjectMeta: named("", "gpu"),
		Spec:       corev1.NodeSpec{Taints: []corev1.Taint{{Key: "gpu", Effect: corev1.TaintEffectNoSchedule}}},
		Status:     corev1.NodeStatus{Capacity: room, Allocatable: room},
	}
	create(node)
	await(3, "20", "2")

	needs := corev1.ResourceList{"cpu": resource.MustParse("1500m"), gpu: resource.MustParse("1")}
	pod := &corev1.Pod{ObjectMeta: named("default", "trainer"), Spec: corev1.PodSpec{
		NodeName:   node.Name,
		Containers: []corev1.Container{{Name: "main", Image: "trainer", Resources: corev1.ResourceRequirements{Limits: needs}}},
	}}
	create(pod)
	groups := await(3, "18500m", "1").NodeGroups
	if !slices.ContainsFunc(groups, func(g v1alpha1.NodeGroup) bool {
		return g.Count == 1 && len(g.Taints) == 1 && g.Free.Cpu().String() == "2500m" && g.Free.Pods().Value() == 9
	}) {
		t.Errorf("no group describes the tainted node: %+v", groups)
	}

	rig.Must(t, s.Patch(t.Context(), node, merge(`{"spec":{"unschedulable":true}}`)))
	if capacity := await(2, "16", ""); capacity.Nodes != 3 {
		t.Errorf("a cordoned node is still a node, but the count is %d", capacity.Nodes)
	}
}
