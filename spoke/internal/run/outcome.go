package run

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"nave.dev/nave/pkg/assignment"
)

// maxPodMessages is how many bytes of termination messages a kubelet keeps for a pod, divided equally among its containers.
const maxPodMessages = 12 << 10

// outcomeOf returns nil for a pod that is still at work. It goes by the containers of the step's template: they end some
// seconds before the pod's phase says so, and an injected sidecar never ends.
func outcomeOf(pod *corev1.Pod, template *corev1.PodSpec) *assignment.StepOutcome {
	own := ownStatuses(pod, template)
	ended := len(own) == len(template.Containers) && !slices.ContainsFunc(own, func(c corev1.ContainerStatus) bool { return c.State.Terminated == nil })
	switch {
	case !ended && pod.Status.Phase != corev1.PodFailed && pod.Status.Phase != corev1.PodSucceeded:
		return nil
	case pod.Status.Reason != "" && (!ended || pod.Annotations[assignment.AnnotationStepEnded] == ""):
		return failure("%s: %s", pod.Status.Reason, pod.Status.Message)
	case pod.DeletionTimestamp != nil && !endedBeforeDeletion(pod, own):
		return failure("its pod %s was deleted", pod.Name)
	}
	if failed := failedContainer(pod, own); failed != nil {
		return failure("%s", exitMessage(template, failed.Name, failed.State.Terminated))
	}
	if pod.Status.Phase == corev1.PodFailed && !ended {
		return failure("its pod has failed")
	}
	content := ""
	for _, container := range own {
		if exit := container.State.Terminated; exit != nil && container.Name == template.Containers[0].Name {
			content = exit.Message
		}
	}
	return exited(0, content, min(assignment.MaxStepOutputs, maxPodMessages/(len(pod.Spec.InitContainers)+len(pod.Spec.Containers))))
}

func has(containers []corev1.Container, name string) bool {
	return slices.ContainsFunc(containers, func(c corev1.Container) bool { return c.Name == name })
}

// ownStatuses returns the statuses of the template's containers.
func ownStatuses(pod *corev1.Pod, template *corev1.PodSpec) []corev1.ContainerStatus {
	return slices.DeleteFunc(slices.Clone(pod.Status.ContainerStatuses), func(c corev1.ContainerStatus) bool {
		return !has(template.Containers, c.Name)
	})
}

// failedContainer returns the init container that kept the step from starting, or else the first of its own that failed.
func failedContainer(pod *corev1.Pod, own []corev1.ContainerStatus) *corev1.ContainerStatus {
	// A sidecar among the init containers exits because the pod ends, with any code.
	sidecars := slices.DeleteFunc(slices.Clone(pod.Spec.InitContainers), func(c corev1.Container) bool {
		return ptr.Deref(c.RestartPolicy, "") != corev1.ContainerRestartPolicyAlways
	})
	before := slices.DeleteFunc(slices.Clone(pod.Status.InitContainerStatuses), func(c corev1.ContainerStatus) bool { return has(sidecars, c.Name) })
	for _, container := range slices.Concat(before, own) {
		if exit := container.State.Terminated; exit != nil && exit.ExitCode != 0 {
			return &container
		}
	}
	return nil
}

// endedBeforeDeletion tells a step that had done its work from one that exited with zero because it was told to stop.
func endedBeforeDeletion(pod *corev1.Pod, own []corev1.ContainerStatus) bool {
	asked := pod.DeletionTimestamp.Unix() - *cmp.Or(pod.DeletionGracePeriodSeconds, new(int64))
	return !slices.ContainsFunc(own, func(c corev1.ContainerStatus) bool {
		return c.State.Terminated == nil || c.State.Terminated.FinishedAt.Unix() >= asked
	})
}

func exitMessage(template *corev1.PodSpec, container string, exit *corev1.ContainerStateTerminated) string {
	message := fmt.Sprintf("exited with code %d", exit.ExitCode)
	if len(template.InitContainers)+len(template.Containers) > 1 || container != template.Containers[0].Name {
		message = "container " + container + " " + message
	}
	switch exit.Reason {
	case "", "Error":
	case "StartError":
		// The runtime's own words, whose last part is the cause. The container has written nothing.
		_, cause, _ := strings.Cut(exit.Message, "unable to start container process: ")
		message = "could not start: " + cmp.Or(cause, exit.Message)
	default:
		message += " (" + exit.Reason + ")"
	}
	return message
}
