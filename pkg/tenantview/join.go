package tenantview

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/api/v1alpha1"
)

// Spokes joins the clusters of some namespaces' views, which are keyed by namespace. Each cluster gets a namespaceSelector that
// says the same of those namespaces as its real one does.
func Spokes(views map[string]View) []v1alpha1.SpokeCluster {
	joined := map[string]*v1alpha1.SpokeCluster{}
	// closed has, for each cluster, the namespaces that it is not known to admit.
	closed := map[string][]string{}
	undecided := map[string]bool{}
	namespaces := slices.Sorted(maps.Keys(views))
	for _, namespace := range namespaces {
		for _, cluster := range views[namespace].Clusters {
			spoke, earlier := cluster.Spoke.DeepCopy(), joined[cluster.Spoke.Name]
			if earlier == nil {
				closed[spoke.Name] = slices.Clone(namespaces)
			} else {
				spoke.Status.Orphans = append(spoke.Status.Orphans, earlier.Status.Orphans...)
				earlier.Status.Orphans = spoke.Status.Orphans
			}
			// The view of a namespace that is not admitted may have no more than the cluster's name.
			if earlier == nil || cluster.Described {
				joined[spoke.Name] = spoke
			}
			if cluster.Admission == Admitted {
				closed[spoke.Name] = slices.DeleteFunc(closed[spoke.Name], func(other string) bool { return other == namespace })
			}
			undecided[spoke.Name] = cluster.Admission == Undecided
		}
	}
	var spokes []v1alpha1.SpokeCluster
	for _, name := range slices.Sorted(maps.Keys(joined)) {
		joined[name].Spec.NamespaceSelector = standIn(closed[name], undecided[name])
		spokes = append(spokes, *joined[name])
	}
	return spokes
}

func standIn(closed []string, invalid bool) *metav1.LabelSelector {
	if len(closed) == 0 {
		return nil
	}
	requirement := metav1.LabelSelectorRequirement{Key: corev1.LabelMetadataName, Operator: metav1.LabelSelectorOpNotIn, Values: closed}
	if invalid {
		requirement.Operator = ""
	}
	return &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{requirement}}
}
