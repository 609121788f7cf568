package traffic

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
	mcs "sigs.k8s.io/mcs-api/pkg/apis/v1beta1"

	"nave.dev/nave/api/v1alpha1"
)

// merge resolves the exports of one Service, which come oldest first, as the Multi-Cluster Services specification says: the
// ports are the union, and all else is the oldest export's. It also returns the reasons of the condition Conflict.
func merge(exports []v1alpha1.ServiceProperties) (merged v1alpha1.ServiceProperties, conflicts []string) {
	oldest, reasons := exports[0], sets.New[string]()
	merged = oldest
	merged.Ports = nil
	for _, export := range exports {
		for _, port := range export.Ports {
			if len(merged.Ports) < v1alpha1.MaxExportedPorts && !slices.ContainsFunc(merged.Ports, func(taken v1alpha1.ServicePort) bool { return clash(taken, port) }) {
				merged.Ports = append(merged.Ports, port)
			}
		}
		for reason, differs := range differences(oldest, export) {
			if differs {
				reasons.Insert(string(reason))
			}
		}
	}
	if len(reasons) == 0 {
		return merged, nil
	}
	return merged, sets.List(reasons)
}

// clash reports whether one Service cannot have both ports. A port without a name must be the only one.
func clash(a, b v1alpha1.ServicePort) bool {
	return a.Name == b.Name || a.PortNumber == b.PortNumber || a.Name == "" || b.Name == ""
}

func differences(a, b v1alpha1.ServiceProperties) map[mcs.ServiceExportConditionReason]bool {
	bothSticky := a.AffinitySeconds > 0 && b.AffinitySeconds > 0
	return map[mcs.ServiceExportConditionReason]bool{
		mcs.ServiceExportReasonPortConflict:                  !includes(a.Ports, b.Ports) || !includes(b.Ports, a.Ports),
		mcs.ServiceExportReasonTypeConflict:                  a.Type != b.Type,
		mcs.ServiceExportReasonSessionAffinityConflict:       a.AffinitySeconds != b.AffinitySeconds && !bothSticky,
		mcs.ServiceExportReasonSessionAffinityConfigConflict: a.AffinitySeconds != b.AffinitySeconds && bothSticky,
		mcs.ServiceExportReasonInternalTrafficPolicyConflict: !ptr.Equal(a.InternalTrafficPolicy, b.InternalTrafficPolicy),
		mcs.ServiceExportReasonTrafficDistributionConflict:   !ptr.Equal(a.TrafficDistribution, b.TrafficDistribution),
		mcs.ServiceExportReasonIPFamilyConflict:              !includes(a.IPFamilies, b.IPFamilies) || !includes(b.IPFamilies, a.IPFamilies),
		mcs.ServiceExportReasonLabelsConflict:                !maps.Equal(a.Labels, b.Labels),
		mcs.ServiceExportReasonAnnotationsConflict:           !maps.Equal(a.Annotations, b.Annotations),
	}
}

func includes[T any](all, some []T) bool {
	return !slices.ContainsFunc(some, func(wanted T) bool {
		return !slices.ContainsFunc(all, func(item T) bool { return equality.Semantic.DeepEqual(item, wanted) })
	})
}
