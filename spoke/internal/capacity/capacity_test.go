package capacity

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/spoke/internal/pods"
)

// resources parses "cpu=1 memory=1Gi".
func resources(text string) corev1.ResourceList {
	list := corev1.ResourceList{}
	for pair := range strings.FieldsSeq(text) {
		name, amount, _ := strings.Cut(pair, "=")
		list[corev1.ResourceName(name)] = resource.MustParse(amount)
	}
	return list
}

func node(name, allocatable string, taints ...corev1.Taint) corev1.Node {
	return corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       corev1.NodeSpec{Taints: taints},
		Status: corev1.NodeStatus{
			Allocatable: resources(allocatable),
			Conditions:  []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		},
	}
}

func TestMeasure(t *testing.T) {
	cordoned, broken := node("cordoned", "cpu=8"), node("broken", "cpu=8")
	cordoned.Spec.Unschedulable = true
	broken.Status.Conditions[0].Status = corev1.ConditionUnknown
	for name, c := range map[string]struct {
		nodes []corev1.Node
		pods  []*pods.Pod
		want  v1alpha1.Capacity
	}{
		"no nodes": {},
		"only ready nodes without a cordon are room, and equal ones share a group": {
			nodes: []corev1.Node{node("a", "cpu=2"), cordoned, broken, node("b", "cpu=2 hugepages-1Gi=0")},
			pods:  []*pods.Pod{{NodeName: "cordoned", Requests: resources("cpu=1")}},
			want: v1alpha1.Capacity{Nodes: 4, ReadyNodes: 2, CordonedNodes: 1, Allocatable: resources("cpu=4"), Free: resources("cpu=4"),
				NodeGroups: []v1alpha1.NodeGroup{{Count: 2, Free: resources("cpu=2")}}},
		},
		"bound pods reserve until they finish, even while they terminate": {
			nodes: []corev1.Node{node("a", "cpu=2 memory=2Gi pods=10 x.io/gpu=2")},
			pods: []*pods.Pod{
				{NodeName: "a", Requests: resources("cpu=250m memory=512Mi x.io/gpu=2")},
				{NodeName: "a", Terminating: true},
				{NodeName: "a", Finished: true, Requests: resources("cpu=1")},
				{Requests: resources("cpu=1")},
			},
			want: v1alpha1.Capacity{Nodes: 1, ReadyNodes: 1,
				Allocatable: resources("cpu=2 memory=2Gi pods=10 x.io/gpu=2"), Free: resources("cpu=1750m memory=1536Mi pods=8 x.io/gpu=0"),
				NodeGroups: []v1alpha1.NodeGroup{{Count: 1, Free: resources("cpu=1750m memory=1536Mi pods=8 x.io/gpu=0")}}},
		},
		"an overcommitted node takes nothing from the others": {
			nodes: []corev1.Node{node("a", "cpu=1"), node("b", "cpu=1")},
			pods:  []*pods.Pod{{NodeName: "a", Requests: resources("cpu=3")}},
			want: v1alpha1.Capacity{Nodes: 2, ReadyNodes: 2, Allocatable: resources("cpu=2"), Free: resources("cpu=1"),
				NodeGroups: []v1alpha1.NodeGroup{{Count: 1, Free: resources("cpu=1")}, {Count: 1, Free: resources("cpu=0")}}},
		},
		"a taint that bars pods sets a node apart": {
			nodes: []corev1.Node{
				node("a", "cpu=1", corev1.Taint{Key: "hard", Effect: corev1.TaintEffectNoExecute, TimeAdded: new(metav1.Now())}),
				node("b", "cpu=1", corev1.Taint{Key: "soft", Effect: corev1.TaintEffectPreferNoSchedule}),
			},
			want: v1alpha1.Capacity{Nodes: 2, ReadyNodes: 2, Allocatable: resources("cpu=2"), Free: resources("cpu=2"),
				NodeGroups: []v1alpha1.NodeGroup{
					{Count: 1, Free: resources("cpu=1")},
					{Count: 1, Free: resources("cpu=1"), Taints: []v1alpha1.Taint{{Key: "hard", Effect: corev1.TaintEffectNoExecute}}},
				}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			withoutLabels := cmp.Options{cmpopts.IgnoreFields(c.want, "NodeLabels", "Total", "Requested"), cmpopts.IgnoreFields(v1alpha1.NodeGroup{}, "LabelSet")}
			if diff := cmp.Diff(&c.want, measure(c.nodes, c.pods), withoutLabels); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestAnyClusterFitsTheSchema(t *testing.T) {
	plain := node("plain", "cpu=1 memory=1Gi pods=1")
	overtainted := node("overtainted", "cpu=1")
	var nodes []corev1.Node
	for i := range 100 {
		taint := corev1.Taint{Key: fmt.Sprint("own-", i), Effect: corev1.TaintEffectNoSchedule}
		nodes = append(nodes, node(taint.Key, "cpu=1", taint))
		overtainted.Spec.Taints = append(overtainted.Spec.Taints, taint)
		plain.Status.Allocatable[corev1.ResourceName(fmt.Sprint("a.io/device-", i))] = resource.MustParse("1")
	}
	got := measure(append(nodes, overtainted, plain), nil)
	if len(got.Free) != maxResources || len(got.NodeGroups) != maxGroups {
		t.Errorf("%d resources and %d groups", len(got.Free), len(got.NodeGroups))
	}
	if first := got.NodeGroups[0]; len(first.Taints) > 0 || len(first.Free) != maxResources || first.Free.Pods().IsZero() {
		t.Errorf("the untainted node, with its basic resources, did not come first: %+v", first)
	}
	if slices.ContainsFunc(got.NodeGroups, func(g v1alpha1.NodeGroup) bool { return len(g.Taints) > maxTaints }) {
		t.Error("a group has too many taints")
	}
}

func TestMergedGroupsNeverPromiseRoomThatNoNodeHas(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		size := rapid.IntRange(1, 1000)
		nodes := make([]corev1.Node, rapid.IntRange(60, 200).Draw(t, "nodes"))
		for i := range nodes {
			nodes[i] = node(fmt.Sprint(i), fmt.Sprintf("cpu=%d memory=%d x.io/gpu=%d", size.Draw(t, "cpu"), size.Draw(t, "memory"), i%3))
		}
		got := measure(nodes, nil)
		if diff := cmp.Diff(got, measure(rapid.Permutation(nodes).Draw(t, "order"), nil)); diff != "" {
			t.Fatalf("shuffling the nodes changes the result: %s", diff)
		}
		counted := 0
		for _, g := range got.NodeGroups {
			counted += int(g.Count)
			promised, actual := 0, 0
			for _, other := range got.NodeGroups {
				if covers(other.Free, g.Free) {
					promised += int(other.Count)
				}
			}
			for i := range nodes {
				if covers(nodes[i].Status.Allocatable, g.Free) {
					actual++
				}
			}
			if promised > actual {
				t.Fatalf("%d nodes are said to have %v, and %d do", promised, g.Free, actual)
			}
		}
		if counted != len(nodes) || len(got.NodeGroups) > maxGroups {
			t.Fatalf("%d groups hold %d of %d nodes", len(got.NodeGroups), counted, len(nodes))
		}
	})
}

func covers(room, need corev1.ResourceList) bool {
	for name, amount := range need {
		if amount.Cmp(room[name]) > 0 {
			return false
		}
	}
	return true
}

func TestMergingSparesTheOneNodeThatIsUnlikeTheRest(t *testing.T) {
	nodes := []corev1.Node{node("large", "cpu=64 memory=256Gi")}
	for i := range 5000 {
		nodes = append(nodes, node(fmt.Sprint(i), fmt.Sprintf("cpu=%dm memory=%dMi", 1000+i, 4096+i*7919%4096)))
	}
	if first := measure(nodes, nil).NodeGroups[0]; first.Free.Cpu().Value() != 64 {
		t.Errorf("the roomiest group is %+v", first)
	}
}

func TestPodsCountAsRequestedOnNodesThatTakeNoMore(t *testing.T) {
	cordoned, broken := node("cordoned", "cpu=4"), node("broken", "cpu=8")
	cordoned.Spec.Unschedulable, broken.Spec.Unschedulable, broken.Status.Conditions = true, true, nil
	got := measure([]corev1.Node{node("a", "cpu=2"), cordoned, broken}, []*pods.Pod{
		{NodeName: "a", Requests: resources("cpu=250m")},
		{NodeName: "cordoned", Requests: resources("cpu=1")},
		{NodeName: "broken", Requests: resources("cpu=2")},
		{NodeName: "deleted", Requests: resources("cpu=16")},
	})
	want := &v1alpha1.Capacity{
		Nodes: 3, ReadyNodes: 1, CordonedNodes: 1,
		Total: resources("cpu=14"), Requested: resources("cpu=3250m"), Allocatable: resources("cpu=2"), Free: resources("cpu=1750m"),
	}
	if diff := cmp.Diff(want, got, cmpopts.IgnoreFields(*want, "NodeLabels", "NodeGroups")); diff != "" {
		t.Error(diff)
	}
}
