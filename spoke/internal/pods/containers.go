package pods

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/podspec"
)

// Container is the state of one container.
type Container struct {
	Name, Image string
	Restarts    int32
	// Started says that it has a log.
	Init, Started, Running, Ready bool
	// Injected says that admission added it, as a mesh does its proxy, so that it is no part of the pod's template.
	Injected bool
}

// Ending says when and how all the containers of a pod's template have exited.
type Ending struct {
	At        time.Time
	Succeeded bool
}

// First returns the name of the first container of the pod's template.
func (p *Pod) First() string {
	for _, container := range p.Containers {
		if !container.Init && !container.Injected {
			return container.Name
		}
	}
	return ""
}

// OutlivedBy reports whether the pod keeps running only because of containers for which other returns true. A sidecar among the
// init containers does not count, since the kubelet stops it.
func (p *Pod) OutlivedBy(other func(Container) bool) bool {
	outlived := false
	for _, container := range p.Containers {
		switch exited := container.Started && !container.Running; {
		case container.Init || exited:
		case !other(container):
			return false
		default:
			outlived = true
		}
	}
	return outlived && !p.Finished && !p.Terminating
}

// Ended reports whether a pod has finished, or one container of it has exited.
func Ended(pod *corev1.Pod, container string) bool {
	status := statusOf(pod.Status.ContainerStatuses, container)
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed || (status != nil && status.State.Terminated != nil)
}

func containersOf(pod *corev1.Pod) []Container {
	statuses, injected := slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses), injectedInto(pod)
	containers := make([]Container, 0, len(pod.Spec.InitContainers)+len(pod.Spec.Containers))
	for i, spec := range podspec.Containers(&pod.Spec) {
		container := Container{Name: spec.Name, Image: spec.Image, Init: i < len(pod.Spec.InitContainers), Injected: slices.Contains(injected, spec.Name)}
		if status := statusOf(statuses, spec.Name); status != nil {
			container.Restarts, container.Running, container.Ready = status.RestartCount, status.State.Running != nil, status.Ready
			container.Started = container.Running || status.State.Terminated != nil || status.LastTerminationState.Terminated != nil
		}
		containers = append(containers, container)
	}
	return containers
}

func statusOf(statuses []corev1.ContainerStatus, container string) *corev1.ContainerStatus {
	if i := slices.IndexFunc(statuses, func(s corev1.ContainerStatus) bool { return s.Name == container }); i >= 0 {
		return &statuses[i]
	}
	return nil
}

// injectedInto returns the containers that admission has added to a pod. The API server notes who set each field before it
// calls the mutating webhooks, so these are the containers whose name has no manager. This needs no label or annotation,
// which nave must not add to a bundle's pods. A pod that has lost its managedFields counts as having no injected container.
func injectedInto(pod *corev1.Pod) (injected []string) {
	if len(pod.Spec.InitContainers)+len(pod.Spec.Containers) < 2 {
		return nil
	}
	managed := fieldpath.NewSet()
	for _, entry := range pod.ManagedFields {
		if entry.Subresource == "" {
			managed = managed.Union(kube.ManagedBy(entry))
		}
	}
	inTemplate := func(container corev1.Container) bool {
		key := fieldpath.KeyByFields("name", container.Name)
		return managed.Has(fieldpath.MakePathOrDie("spec", "containers", key, "name")) ||
			managed.Has(fieldpath.MakePathOrDie("spec", "initContainers", key, "name"))
	}
	if !slices.ContainsFunc(pod.Spec.Containers, inTemplate) {
		return nil
	}
	for _, container := range podspec.Containers(&pod.Spec) {
		if !inTemplate(*container) {
			injected = append(injected, container.Name)
		}
	}
	return injected
}

func endingOf(pod *corev1.Pod, containers []Container) *Ending {
	restart := pod.Spec.RestartPolicy
	// A controller goes by the pod's phase. So if its pod is Failed, the pod has not ended well, whichever container is the cause.
	counted := pod.Status.Phase == corev1.PodFailed && metav1.GetControllerOfNoCopy(pod) != nil
	if restart == corev1.RestartPolicyAlways || counted || !slices.ContainsFunc(containers, func(c Container) bool { return c.Injected && !c.Init }) {
		return nil
	}
	ending := &Ending{Succeeded: true}
	for _, container := range containers {
		if container.Init || container.Injected {
			continue
		}
		status := statusOf(pod.Status.ContainerStatuses, container.Name)
		if status == nil || status.State.Terminated == nil {
			return nil
		}
		exit := status.State.Terminated
		if exit.ExitCode != 0 && restart == corev1.RestartPolicyOnFailure {
			return nil
		}
		ending.Succeeded = ending.Succeeded && exit.ExitCode == 0
		if exit.FinishedAt.After(ending.At) {
			ending.At = exit.FinishedAt.Time
		}
	}
	return ending
}
