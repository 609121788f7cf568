package profiles

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	inventory "sigs.k8s.io/cluster-inventory-api/apis/v1alpha2"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/text"
)

const (
	managerName = "nave"

	// idProperty is SIG-Multicluster's name for a cluster's identifier.
	idProperty = "cluster.clusterset.k8s.io"
)

// profileOf returns a cluster's profile. Nothing in it changes while the cluster is healthy, so a busy cluster costs no
// writes.
func profileOf(cluster *v1alpha1.SpokeCluster) *inventory.ClusterProfile {
	profile := &inventory.ClusterProfile{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: names.SystemNamespace, Name: cluster.Name, Labels: map[string]string{},
			OwnerReferences: []metav1.OwnerReference{
				{APIVersion: v1alpha1.GroupVersion.String(), Kind: "SpokeCluster", Name: cluster.Name, UID: cluster.UID},
			},
		},
		Spec: inventory.ClusterProfileSpec{DisplayName: cluster.Name, ClusterManager: inventory.ClusterManager{Name: managerName}},
	}
	maps.Copy(profile.Labels, cluster.Labels)
	profile.Labels[inventory.LabelClusterManagerKey] = managerName
	profile.Status.Version.Kubernetes = cluster.Status.KubernetesVersion
	// An agent may have written the ID, so it is validated.
	if id := cluster.Status.ClusterID; id != "" && len(validation.IsValidLabelValue(id)) == 0 {
		profile.Status.Properties = []inventory.Property{{Name: idProperty, Value: id, LastObservedTime: cluster.CreationTimestamp}}
		if profile.Labels[inventory.LabelInventoryMemberIDKey] == "" {
			profile.Labels[inventory.LabelInventoryMemberIDKey] = id
		}
	}
	if ready := meta.FindStatusCondition(cluster.Status.Conditions, v1alpha1.ConditionReady); ready != nil {
		healthy := *ready
		healthy.Type, healthy.ObservedGeneration = inventory.ClusterConditionControlPlaneHealthy, 0
		profile.Status.Conditions = []metav1.Condition{healthy}
	}
	// Others may add labels, so only a hash shows that nave must remove one of its own.
	profile.Annotations = map[string]string{v1alpha1.AnnotationHash: names.Hash(16, text.JSON(profile.Labels))}
	return profile
}

// holdsObject reports whether have already has the metadata and spec of want.
func holdsObject(have, want *inventory.ClusterProfile) bool {
	return have.Spec == want.Spec &&
		have.Annotations[v1alpha1.AnnotationHash] == want.Annotations[v1alpha1.AnnotationHash] &&
		labels.SelectorFromValidatedSet(want.Labels).Matches(labels.Set(have.Labels)) &&
		holdsAll(have.OwnerReferences, want.OwnerReferences)
}

func holdsStatus(have, want inventory.ClusterProfileStatus) bool {
	return have.Version == want.Version && holdsAll(have.Conditions, want.Conditions) && holdsAll(have.Properties, want.Properties)
}

func holdsAll[T any](have, want []T) bool {
	for _, wanted := range want {
		if !slices.ContainsFunc(have, func(item T) bool { return equality.Semantic.DeepEqual(item, wanted) }) {
			return false
		}
	}
	return true
}
