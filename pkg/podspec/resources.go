package podspec

import (
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"
)

// IsExtended reports whether a resource is an extended one, such as nvidia.com/gpu: it has a domain, which is not Kubernetes' own.
func IsExtended(name corev1.ResourceName) bool {
	return strings.Contains(string(name), "/") && !strings.Contains(string(name), corev1.ResourceDefaultNamespacePrefix)
}

// Requests sums a pod's requests as the scheduler would.
func Requests(spec *corev1.PodSpec) corev1.ResourceList {
	return resourcehelper.PodRequests(defaulted(spec), resourcehelper.PodResourcesOptions{})
}

// Limits sums a pod's limits in the same way.
func Limits(spec *corev1.PodSpec) corev1.ResourceList {
	return resourcehelper.PodLimits(defaulted(spec), resourcehelper.PodResourcesOptions{})
}

// defaulted gives each container its limits as requests, as the API server does. GPUs are mostly written as limits only.
func defaulted(spec *corev1.PodSpec) *corev1.Pod {
	pod := &corev1.Pod{Spec: *spec.DeepCopy()}
	for _, container := range Containers(&pod.Spec) {
		requests := maps.Clone(container.Resources.Limits)
		if requests != nil {
			maps.Copy(requests, container.Resources.Requests)
			container.Resources.Requests = requests
		}
	}
	return pod
}
