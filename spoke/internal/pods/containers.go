package pods

import (
	"encoding/json"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/pkg/podspec"
)

// Container is the state of one container.
type Container struct {
	Name     string
	Restarts int32
	// Started says that it has a log.
	Init, Started, Running, Ready bool
	// Injected says that admission added it, as a mesh does its proxy, so that it is no part of the pod's template.
	Injected bool
}

// Ending is the end of all the containers of a pod's template.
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

// OutlivedBy reports whether the containers that matter have all exited, and another keeps the pod going. A sidecar among
// the init containers does not, since the kubelet stops it.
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

func containersOf(pod *corev1.Pod) []Container {
	statuses, injected := slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses), injectedInto(pod)
	containers := make([]Container, 0, len(pod.Spec.InitContainers)+len(pod.Spec.Containers))
	for i, spec := range podspec.Containers(&pod.Spec) {
		container := Container{Name: spec.Name, Init: i < len(pod.Spec.InitContainers), Injected: slices.Contains(injected, spec.Name)}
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

// injectedInto returns the containers that admission has added to a pod. The API server records who set each field before it
// calls the mutating webhooks, so these are the containers whose name has no manager. That needs no mark of nave's, which
// a bundle's pods must not have. A pod that has lost those records counts as having no such container.
func injectedInto(pod *corev1.Pod) (injected []string) {
	if len(pod.Spec.InitContainers)+len(pod.Spec.Containers) < 2 {
		return nil
	}
	type byKey map[string]struct {
		Name *struct{} `json:"f:name"`
	}
	managed := map[string]bool{}
	for _, entry := range pod.ManagedFields {
		if entry.Subresource != "" {
			continue
		}
		var owned struct {
			Spec struct {
				InitContainers byKey `json:"f:initContainers"`
				Containers     byKey `json:"f:containers"`
			} `json:"f:spec"`
		}
		// A set of fields is plain data. One that is absent owns nothing.
		raw, _ := json.Marshal(entry.FieldsV1)
		_ = json.Unmarshal(raw, &owned)
		for _, list := range []byKey{owned.Spec.InitContainers, owned.Spec.Containers} {
			for key, fields := range list {
				managed[key] = managed[key] || fields.Name != nil
			}
		}
	}
	inTemplate := func(container corev1.Container) bool { return managed[`k:{"name":"`+container.Name+`"}`] }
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
	// A controller goes by the phase, so its pod that has failed has not ended well, whichever container is the cause.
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
