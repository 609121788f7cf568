package preview

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/decide/placement"
)

// matchLists are the lists in a spec whose entries each pick clusters.
var matchLists = [][]string{{"placement", "weights"}, {"placement", "prefer"}, {"rollout", "stages"}, {"overrides"}}

// warnOfMatches names the matches that take no cluster, or list a name that no cluster has. The hub accepts both, since the
// cluster may join later, so a typing error there shows nowhere else.
func (c *forecast) warnOfMatches(object *unstructured.Unstructured) (warnings []string) {
	request := placement.Request{NamespaceLabels: c.world.NamespaceLabels, ClusterScoped: c.id.Namespace == ""}
	open, among := request.OpenClusters(c.clusters), "the clusters that admit this namespace"
	if request.ClusterScoped {
		among = "the fleet's clusters"
	}
	warn := func(field string, match v1alpha1.Match) {
		// An invalid match is the plan's Problem.
		if matcher, err := placement.NewMatcher(match); err == nil {
			if misses := matcher.Misses(open); misses != "" {
				warnings = append(warnings, fmt.Sprintf("%s: of %s, %s", field, among, misses))
			}
		}
	}
	if problem := c.decision.Problem; problem == nil || problem.Reason != placement.ReasonNoMatchingCluster {
		warn("spec.placement", c.world.Resource.Policy().Placement.Match)
	}
	for _, path := range matchLists {
		path = append([]string{"spec"}, path...)
		entries, _, _ := unstructured.NestedSlice(object.Object, path...)
		for i, entry := range entries {
			var match v1alpha1.Match
			if fields, isMap := entry.(map[string]any); isMap && runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &match) == nil {
				warn(fmt.Sprintf("%s[%d]", strings.Join(path, "."), i), match)
			}
		}
	}
	return warnings
}
