package kinds

import (
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/text"
	"nave.dev/nave/pkg/variables"
)

// A demand is stored in one annotation, which has a limit. These bound, as JSON, each pod's selectors and the matches of all
// the overrides that may change them.
const maxSelection, maxOwnSelectors = 1 << 10, 16 << 10

var (
	// selectionKeys finds, in a merge patch or in a JSON pointer, what may change which nodes a pod selects.
	selectionKeys = regexp.MustCompile(`\b(nodeSelector|nodeAffinity)\b|"affinity":\s*null|"\$(patch|retainKeys)"`)
	// podParents matches the JSON pointers of what has a pod's selectors within it.
	podParents = regexp.MustCompile(`/(affinity|spec|template|components(/\d+)?)$`)
)

// selecting adds a pod's nodeSelector and required node affinity, unless they are too large to store, or differ by cluster.
func selecting(pod assignment.Pod, spec *corev1.PodSpec) assignment.Pod {
	selection := assignment.Pod{NodeSelector: spec.NodeSelector}
	if spec.Affinity != nil && spec.Affinity.NodeAffinity != nil {
		selection.NodeAffinity = spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	}
	if encoded := string(text.JSON(selection)); len(encoded) <= maxSelection && !variables.In(encoded) {
		pod.NodeSelector, pod.NodeAffinity = selection.NodeSelector, selection.NodeAffinity
	}
	return pod
}

// withOwnSelectors notes the clusters for which an override may select other nodes, so that the demand's selectors do not rule
// them out.
func withOwnSelectors(d assignment.Demand, overrides []v1alpha1.TargetedOverride) assignment.Demand {
	for _, override := range overrides {
		if changesSelection(override) {
			d.OwnSelectors = append(d.OwnSelectors, override.Match)
		}
	}
	if len(text.JSON(d.OwnSelectors)) > maxOwnSelectors {
		d.OwnSelectors = []v1alpha1.Match{{}}
	}
	return d
}

func changesSelection(override v1alpha1.TargetedOverride) bool {
	if override.Values != nil || (override.Merge != nil && selectionKeys.Match(override.Merge.Raw)) {
		return true
	}
	return slices.ContainsFunc(override.JSONPatch, func(op v1alpha1.PatchOperation) bool {
		return slices.ContainsFunc([]string{op.Path, op.From}, func(pointer string) bool {
			return selectionKeys.MatchString(pointer) || podParents.MatchString(pointer)
		})
	})
}
