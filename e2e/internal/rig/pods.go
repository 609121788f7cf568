package rig

import (
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/hack/testbed"
)

// Pods returns the namespace's pods that have the labels and are not being deleted.
func (s Scene) Pods(labels client.MatchingLabels) []corev1.Pod {
	s.T.Helper()
	var pods corev1.PodList
	Must(s.T, s.Client().List(s.T.Context(), &pods, client.InNamespace(s.Namespace), labels))
	return slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool { return pod.DeletionTimestamp != nil })
}

// AwaitPendingPod waits for a manual pod that is on a node and has had no status yet.
func (s Scene) AwaitPendingPod(labels client.MatchingLabels) (found *corev1.Pod) {
	s.T.Helper()
	Eventually(s.T, func() error {
		for _, pod := range s.Pods(labels) {
			if pod.Spec.NodeName != "" && pod.Labels[testbed.ManualLabel] != "" && len(pod.Status.ContainerStatuses) == 0 {
				found = &pod
				return nil
			}
		}
		return fmt.Errorf("want a pending pod with %v on %s", labels, s.Cluster)
	})
	return found
}

// Play writes what a kubelet would of a manual pod whose one container is in a state. It is ready if that is running,
// and has ended if that is terminated.
func (s Scene) Play(pod *corev1.Pod, container corev1.ContainerStatus) {
	s.T.Helper()
	container.Name, container.Image = pod.Spec.Containers[0].Name, pod.Spec.Containers[0].Image
	phase, ready := corev1.PodPending, corev1.ConditionFalse
	switch state := container.State; {
	case state.Running != nil:
		phase, ready, container.Ready = corev1.PodRunning, corev1.ConditionTrue, true
	case state.Terminated != nil && state.Terminated.ExitCode == 0:
		phase = corev1.PodSucceeded
	case state.Terminated != nil:
		phase = corev1.PodFailed
	case container.RestartCount > 0:
		phase = corev1.PodRunning
	}
	status, err := json.Marshal(corev1.PodStatus{
		Phase:             phase,
		Conditions:        []corev1.PodCondition{{Type: corev1.PodReady, Status: ready, LastTransitionTime: metav1.Now()}},
		ContainerStatuses: []corev1.ContainerStatus{container},
	})
	Must(s.T, err)
	patch := client.RawPatch(types.JSONPatchType, fmt.Appendf(nil, `[{"op":"add","path":"/status","value":%s}]`, status))
	Must(s.T, s.Client().Status().Patch(s.T.Context(), pod, patch))
}

// Running is a container that works.
func Running() corev1.ContainerStatus {
	return corev1.ContainerStatus{State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.Now()}}}
}

// Waiting is a container that cannot start.
func Waiting(reason, message string) corev1.ContainerStatus {
	return corev1.ContainerStatus{State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}}}
}

// Exited is a container that has ended for good.
func Exited(code int32) corev1.ContainerStatus {
	return corev1.ContainerStatus{State: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: code}}}
}

// Crashing is a container that keeps exiting.
func Crashing(code int32) corev1.ContainerStatus {
	container := Waiting("CrashLoopBackOff", "back-off 10s restarting failed container")
	container.RestartCount, container.LastTerminationState = 2, Exited(code).State
	return container
}
