package kinds

import (
	corev1 "k8s.io/api/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"

	"nave.dev/nave/internal/podspec"
	"nave.dev/nave/pkg/placement"
)

// podOf says what one pod of a template needs of a node.
func podOf(spec *corev1.PodSpec) placement.Pod {
	pod := &corev1.Pod{Spec: *spec.DeepCopy()}
	// The API server gives a pod its limits as requests, and GPUs are mostly written as limits only.
	for _, container := range podspec.Containers(&pod.Spec) {
		for name, limit := range container.Resources.Limits {
			if _, requested := container.Resources.Requests[name]; requested {
				continue
			}
			if container.Resources.Requests == nil {
				container.Resources.Requests = corev1.ResourceList{}
			}
			container.Resources.Requests[name] = limit
		}
	}
	return placement.Pod{
		Requests:    resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{}),
		Tolerations: spec.Tolerations,
	}
}
