package quota

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/text"
)

// Grows reports whether a resource's charge rises under some key that a FleetQuota limits.
func Grows(quotas []v1alpha1.FleetQuota, before, after Amounts) bool {
	growth := after.Beyond(before)
	for _, quota := range quotas {
		for key := range quota.Spec.Hard {
			if growth[canonical(key)] > 0 {
				return true
			}
		}
	}
	return false
}

// Excess says which limits a resource would pass if its charge went from before to after, while the namespace's other resources
// ask for others. It is empty if none. Only what rises counts, so a resource can shrink in a namespace that is over its limits.
func Excess(quotas []v1alpha1.FleetQuota, others, before, after Amounts) string {
	var passed []string
	growth, used := after.Beyond(before), others.Plus(before)
	for _, quota := range slices.SortedFunc(slices.Values(quotas), func(a, b v1alpha1.FleetQuota) int { return cmp.Compare(a.Name, b.Name) }) {
		for _, key := range slices.Sorted(maps.Keys(quota.Spec.Hard)) {
			limit, more, inUse := quota.Spec.Hard[key], growth[canonical(key)], used[canonical(key)]
			if more > 0 && inUse+more > amountOf(key, limit) {
				passed = append(passed, fmt.Sprintf("%s (%s more, with %s of %s used in the FleetQuota %s)",
					key, quantityOf(key, more), quantityOf(key, inUse), &limit, quota.Name))
			}
		}
	}
	if len(passed) == 0 {
		return ""
	}
	return "it asks for too much of " + text.List(passed, 3)
}

// Status returns a FleetQuota's status, given what its namespace asks for.
func Status(quota *v1alpha1.FleetQuota, used Amounts) v1alpha1.FleetQuotaStatus {
	status := v1alpha1.FleetQuotaStatus{ObservedGeneration: quota.Generation, Used: corev1.ResourceList{}}
	var parts []string
	for _, key := range slices.Sorted(maps.Keys(quota.Spec.Hard)) {
		limit, inUse := quota.Spec.Hard[key], quantityOf(key, used[canonical(key)])
		status.Used[key] = *inUse
		parts = append(parts, fmt.Sprintf("%s: %s/%s", key, inUse, &limit))
	}
	status.Summary = strings.Join(parts, ", ")
	return status
}
