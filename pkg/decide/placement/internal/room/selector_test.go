package room

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"nave.dev/nave/api/v1alpha1"
)

func anyOf(terms ...[]corev1.NodeSelectorRequirement) *corev1.NodeSelector {
	affinity := &corev1.NodeSelector{}
	for _, term := range terms {
		affinity.NodeSelectorTerms = append(affinity.NodeSelectorTerms, corev1.NodeSelectorTerm{MatchExpressions: term})
	}
	return affinity
}

func is(key string, operator corev1.NodeSelectorOperator, values ...string) []corev1.NodeSelectorRequirement {
	return []corev1.NodeSelectorRequirement{{Key: key, Operator: operator, Values: values}}
}

func TestOnlyTheNodesThatAPodSelectsAreRoom(t *testing.T) {
	type labels = map[string]string
	byName := &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchFields: is("metadata.name", "In", "one")}}}
	for _, c := range []struct {
		reason   string
		selector labels
		affinity *corev1.NodeSelector
		edit     func(*v1alpha1.Capacity)
		fit      int32
		shortage string // once those are placed, if it matters
	}{
		{reason: "no selector takes every node", fit: 3},
		{reason: "a common label takes every node", selector: labels{"os": "linux"}, fit: 3},
		{reason: "another value takes none", selector: labels{"os": "windows"}, shortage: "no node matches the pod's nodeSelector os=windows"},
		{reason: "a label of some nodes takes those", selector: labels{"arch": "arm64"}, fit: 1,
			shortage: "needs 1 CPU on one node; the most free is 0; the nodes with room do not match the pod's nodeSelector arch=arm64"},
		{reason: "a label that no node has takes none", selector: labels{"disk": "fast"}},
		{reason: "one term of an affinity is enough", affinity: anyOf(is("arch", "In", "s390x"), is("cores", "Gt", "4")), fit: 2},
		{reason: "a term can ask for a label to be absent", affinity: anyOf(is("cores", "DoesNotExist")), fit: 1},
		{reason: "an empty term adds no node", affinity: anyOf(nil, is("arch", "NotIn", "amd64")), fit: 1},
		{reason: "selector and affinity must both hold", selector: labels{"arch": "arm64"}, affinity: anyOf(is("cores", "Exists"), is("os", "In", "a", "b")),
			shortage: "no node matches the pod's nodeSelector arch=arm64 and node affinity cores Exists or os In (a,b)"},
		{reason: "an omitted label rules no node out", selector: labels{"host": "one", "arch": "amd64"}, affinity: anyOf(is("host", "DoesNotExist")), fit: 2},
		{reason: "a node's name rules no node out", affinity: byName, fit: 3},
		{reason: "an invalid requirement is left to the spoke", affinity: anyOf(is("arch", "Near", "arm64")), fit: 3},
		{reason: "a truncated report answers only for the keys that it states", selector: labels{"disk": "fast", "cores": "8"}, fit: 2,
			edit: func(c *v1alpha1.Capacity) { c.NodeLabels.Truncated = true }},
		{reason: "a report without labels rules no node out", selector: labels{"os": "windows"}, fit: 3,
			edit: func(c *v1alpha1.Capacity) { c.NodeLabels = nil }},
		{reason: "nor does a group without a valid set", selector: labels{"os": "windows"}, fit: 3,
			edit: func(c *v1alpha1.Capacity) { c.NodeGroups[0].LabelSet, c.NodeGroups[1].LabelSet = nil, new(int32(7)) }},
	} {
		t.Run(c.reason, func(t *testing.T) {
			capacity := cluster(nodes(2, "cpu=1"), nodes(1, "cpu=1"))
			capacity.NodeGroups[0].LabelSet, capacity.NodeGroups[1].LabelSet = new(int32(0)), new(int32(1))
			capacity.NodeLabels = &v1alpha1.NodeLabels{Common: labels{"os": "linux"}, Omitted: []string{"host"}, Sets: []v1alpha1.LabelSet{
				{Labels: labels{"arch": "amd64", "cores": "8"}}, {Labels: labels{"arch": "arm64"}},
			}}
			if c.edit != nil {
				c.edit(capacity)
			}
			free, pod := NewNodes(capacity), NewPod(list("cpu=1"), nil, NewSelector(c.selector, c.affinity))
			if got := free.Fit(pod); got != c.fit {
				t.Errorf("%d fit, want %d", got, c.fit)
			}
			if got := free.Take(pod, c.fit).Shortage(pod); c.shortage != "" && got != c.shortage {
				t.Errorf("shortage is %q, want %q", got, c.shortage)
			}
		})
	}
}

func TestRequestingAnExtendedResourceToleratesItsTaint(t *testing.T) {
	const gpu, repelled = "nvidia.com/gpu", "the nodes with room have the taint nvidia.com/gpu=present:%s, which the pod does not tolerate"
	for _, c := range []struct {
		reason, requests string
		effect           corev1.TaintEffect
		explicit         []string
		fit              int32
		shortage         string
	}{
		{"a GPU pod fits", gpu + "=1", "NoSchedule", nil, 2, "needs 1 nvidia.com/gpu on one node; the most free is 0"},
		{"another pod does not", "cpu=2", "NoSchedule", nil, 0, "needs 2 CPU on one node; the most free is 1; " + fmt.Sprintf(repelled, "NoSchedule")},
		{"the API server adds no toleration of NoExecute", gpu + "=1", "NoExecute", nil, 0, fmt.Sprintf(repelled, "NoExecute")},
		{"some API servers add none", gpu + "=1", "NoSchedule", []string{gpu}, 0, fmt.Sprintf(repelled, "NoSchedule")},
	} {
		t.Run(c.reason, func(t *testing.T) {
			capacity := cluster(nodes(1, "cpu=1"), nodes(1, "cpu=8 "+gpu+"=2", v1alpha1.Taint{Key: gpu, Value: "present", Effect: c.effect}))
			capacity.ExplicitTolerations = c.explicit
			free, pod := NewNodes(capacity), NewPod(list(c.requests), nil, Selector{})
			if fit, shortage := free.Fit(pod), free.Take(pod, c.fit).Shortage(pod); fit != c.fit || shortage != c.shortage {
				t.Errorf("%d fit, and then %q; want %d and %q", fit, shortage, c.fit, c.shortage)
			}
		})
	}
}
