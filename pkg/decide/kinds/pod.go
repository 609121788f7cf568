package kinds

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/manifest"
	"nave.dev/nave/pkg/podspec"
	"nave.dev/nave/pkg/text"
	"nave.dev/nave/pkg/variables"
)

// podOf says what one pod of a template needs of a node.
func podOf(spec *corev1.PodSpec) assignment.Pod {
	tolerations := spec.Tolerations
	if slices.ContainsFunc(tolerations, func(t corev1.Toleration) bool { return variables.In(t.Key + t.Value) }) {
		// They differ by cluster, so no node is ruled out for its taints.
		tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	}
	return selecting(assignment.Pod{
		Requests:    podspec.Requests(spec),
		Tolerations: tolerations,
	}, spec)
}

func validateContainers(spec *corev1.PodSpec) error {
	if len(spec.Containers) == 0 {
		return errors.New("template.spec.containers is empty")
	}
	for _, container := range podspec.Containers(spec) {
		if len(validation.IsDNS1123Label(container.Name)) > 0 {
			return fmt.Errorf("%q is not a valid name for a container", container.Name)
		}
		if container.Image == "" {
			return fmt.Errorf("container %s has no image", container.Name)
		}
		for _, name := range slices.Sorted(maps.Keys(container.Resources.Requests)) {
			request := container.Resources.Requests[name]
			if limit, limited := container.Resources.Limits[name]; request.Sign() < 0 || (limited && request.Cmp(limit) > 0) {
				return fmt.Errorf("container %s: resources.requests.%s is negative or above its limit", container.Name, name)
			}
		}
	}
	return nil
}

// countMounts counts what a pod is about to grow by, when each of its containers gets each of the mounts.
func countMounts(reader *manifest.Reader, spec *corev1.PodSpec, mounts []corev1.VolumeMount) error {
	return reader.Grow(manifest.Size{}, manifest.SizeOf(text.JSON(mounts)).Times(len(spec.InitContainers)+len(spec.Containers)))
}
