package capacity

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"nave.dev/nave/api/v1alpha1"
)

func TestLabelsAreStatedOnceAndAHostnameSplitsNoGroup(t *testing.T) {
	var nodes []corev1.Node
	for i, arch := range []string{"amd64", "arm64", "amd64"} {
		n := node(fmt.Sprint(i), "cpu=1")
		n.Labels = map[string]string{corev1.LabelHostname: n.Name, corev1.LabelOSStable: "linux", corev1.LabelArchStable: arch}
		nodes = append(nodes, n)
	}
	got := measure(nodes, nil)
	labels := &v1alpha1.NodeLabels{Common: map[string]string{corev1.LabelOSStable: "linux"}, Omitted: []string{corev1.LabelHostname}, Sets: []v1alpha1.LabelSet{
		{Labels: map[string]string{corev1.LabelArchStable: "amd64"}}, {Labels: map[string]string{corev1.LabelArchStable: "arm64"}},
	}}
	groups := []v1alpha1.NodeGroup{{Count: 2, Free: resources("cpu=1"), LabelSet: new(int32(0))}, {Count: 1, Free: resources("cpu=1"), LabelSet: new(int32(1))}}
	if diff := cmp.Diff(labels, got.NodeLabels) + cmp.Diff(groups, got.NodeGroups); diff != "" {
		t.Error(diff)
	}
}

func TestStatedLabelsAreBoundedAndTrue(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		nodes := make([]corev1.Node, rapid.IntRange(1, 80).Draw(t, "nodes"))
		periods := rapid.SliceOfN(rapid.SampledFrom([]int{1, 1, 1, 2, 3, 7, 100}), 0, 400).Draw(t, "periods")
		prefix := strings.Repeat("k", rapid.SampledFrom([]int{1, 300}).Draw(t, "length"))
		for i := range nodes {
			nodes[i] = node(fmt.Sprint(i), "cpu=1", corev1.Taint{Key: fmt.Sprint("team-", i%11), Effect: corev1.TaintEffectNoSchedule})
			nodes[i].Labels = map[string]string{corev1.LabelArchStable: fmt.Sprint("arch-", i%2)}
			for key, period := range periods {
				if value := i % period; value != 2 {
					nodes[i].Labels[fmt.Sprint(prefix, key)] = fmt.Sprint(value)
				}
			}
		}
		got := measure(nodes, nil)
		if diff := cmp.Diff(got, measure(rapid.Permutation(nodes).Draw(t, "order"), nil)); diff != "" {
			t.Fatalf("shuffling the nodes changes the result: %s", diff)
		}
		labels := got.NodeLabels
		if len(labels.Common) > maxLabels || len(labels.Sets) > maxLabelSets || len(labels.Omitted) > maxOmitted || sizeOf(labels) > maxLabelBytes {
			t.Fatalf("the report is too large: %+v", labels)
		}

		stated, said := map[string]string{}, map[string]int32{}
		for _, g := range got.NodeGroups {
			all := maps.Collect(maps.All(labels.Common))
			maps.Copy(all, labels.Sets[*g.LabelSet].Labels)
			maps.Copy(stated, all)
			said[fmt.Sprint(all)] += g.Count
		}
		actual := map[string]int32{}
		for i := range nodes {
			maps.DeleteFunc(nodes[i].Labels, func(key, _ string) bool {
				_, isStated := stated[key]
				return key != corev1.LabelArchStable && !isStated && (labels.Truncated || slices.Contains(labels.Omitted, key))
			})
			actual[fmt.Sprint(nodes[i].Labels)]++
		}
		if diff := cmp.Diff(actual, said); diff != "" {
			t.Fatalf("nodes by their labels (-actual +said):\n%s", diff)
		}
	})
}
