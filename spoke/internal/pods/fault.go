package pods

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

const (
	// ReasonUnschedulable is the fault of a pod that no node takes.
	ReasonUnschedulable = "Unschedulable"
	reasonCrashLoop     = "CrashLoopBackOff"
)

// probation is how long a restarted container has to run before its crash is over. Without it, a crash loop would
// look healthy between two crashes.
const probation = 10 * time.Second

// Fault is why a pod does not work. Its wording stays the same while its cause does: it holds no counts, delays or
// pod names, since each change would be a write on the hub. It never quotes a container's output.
type Fault struct {
	Reason, Message string
	// Since is when an unschedulable pod was first refused.
	Since time.Time
	// Until is when the fault ends with no further change of the pod, if it does.
	Until time.Time
}

// HoldsAt reports whether there is a fault, and it has not ended by then.
func (f *Fault) HoldsAt(now time.Time) bool {
	return f != nil && (f.Until.IsZero() || f.Until.After(now))
}

func faultOf(pod *corev1.Pod) *Fault {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse &&
			condition.Reason == corev1.PodReasonUnschedulable {
			message, _, _ := strings.Cut(condition.Message, " preemption:")
			message, _, _ = strings.Cut(message, " no new claims to deallocate")
			return &Fault{Reason: ReasonUnschedulable, Message: message, Since: condition.LastTransitionTime.Time}
		}
	}
	var passing *Fault
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		fault := containerFault(container, pod.Spec.RestartPolicy)
		switch {
		case fault == nil:
		case fault.Until.IsZero():
			return fault
		case passing == nil || fault.Until.After(passing.Until):
			passing = fault
		}
	}
	return passing
}

func containerFault(container corev1.ContainerStatus, restart corev1.RestartPolicy) *Fault {
	state, last := container.State, container.LastTerminationState.Terminated
	switch {
	case state.Waiting != nil:
		return waitingFault(container)
	case state.Terminated != nil && restart == corev1.RestartPolicyNever:
		if state.Terminated.ExitCode != 0 {
			return &Fault{Reason: "Error", Message: exitMessage(container.Name, state.Terminated)}
		}
	case state.Terminated != nil:
		if state.Terminated.ExitCode != 0 || (last != nil && last.ExitCode == 0 && !container.Ready) {
			return crashLoop(container.Name, state.Terminated)
		}
	case state.Running != nil && last != nil:
		fault := crashLoop(container.Name, last)
		if container.Ready {
			fault.Until = state.Running.StartedAt.Add(probation)
		}
		return fault
	}
	return nil
}

func waitingFault(container corev1.ContainerStatus) *Fault {
	waiting := container.State.Waiting
	switch waiting.Reason {
	case "", "ContainerCreating", "PodInitializing":
		return nil
	case "ErrImagePull", "ImagePullBackOff":
		// The kubelet alternates between these two, and wraps the one's message in the other's.
		message := fmt.Sprintf("container %s cannot pull the image %s", container.Name, container.Image)
		cause := waiting.Message
		if waiting.Reason == "ImagePullBackOff" {
			_, cause, _ = strings.Cut(cause, "ErrImagePull: ")
		}
		if cause != "" {
			message += ": " + cause
		}
		return &Fault{Reason: "ImagePullBackOff", Message: message}
	case reasonCrashLoop:
		return crashLoop(container.Name, container.LastTerminationState.Terminated)
	}
	return &Fault{Reason: waiting.Reason, Message: fmt.Sprintf("container %s: %s", container.Name, waiting.Message)}
}

func crashLoop(container string, exit *corev1.ContainerStateTerminated) *Fault {
	return &Fault{Reason: reasonCrashLoop, Message: exitMessage(container, exit)}
}

func exitMessage(container string, exit *corev1.ContainerStateTerminated) string {
	if exit == nil {
		return fmt.Sprintf("container %s keeps exiting", container)
	}
	message := fmt.Sprintf("container %s exited with code %d", container, exit.ExitCode)
	if exit.Reason != "" && exit.Reason != "Error" && exit.Reason != "Completed" {
		message += " (" + exit.Reason + ")"
	}
	return message
}
