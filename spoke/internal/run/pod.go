package run

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/internal/names"
	"nave.dev/nave/internal/podspec"
	"nave.dev/nave/internal/wire"
	"nave.dev/nave/spoke/internal/pods"
)

// maxPodMessages is how many bytes of last messages a kubelet keeps for a pod, in equal shares for its containers.
const maxPodMessages = 12 << 10

// create makes the pod of a step that has a template.
func (p *pass) create(ctx context.Context, s *step) *outcome {
	variables, lack := p.environment(s)
	if lack != nil {
		return lack
	}
	verdict := p.obstacle
	if verdict.Fine() {
		verdict = p.work.Expect(ctx, s.spec.Expects)
	}
	if !verdict.Fine() {
		return p.refused(s, verdict)
	}
	pod := newPod(p.work.Owner, s, variables)
	pod.Name = p.podName(s)
	writer, err := p.Tenants.PodsOf(pod.Namespace)
	if err == nil {
		pod, err = writer.Create(ctx, pod, metav1.CreateOptions{FieldManager: names.FieldManager})
	}
	if err != nil {
		return p.refused(s, p.work.PodRefusal(err))
	}
	s.Pod, s.Attempt.PodUID, s.Message = pod.Name, pod.UID, ""
	return nil
}

func newPod(run v1alpha1.ResourceID, s *step, variables []v1alpha1.Variable) *corev1.Pod {
	pod := pods.FromTemplate(run, s.spec.Template)
	metav1.SetMetaDataLabel(&pod.ObjectMeta, v1alpha1.LabelRun, run.Name)
	metav1.SetMetaDataLabel(&pod.ObjectMeta, v1alpha1.LabelStep, s.Name)
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, pods.AnnotationStartedAt, s.Attempt.Since.UTC().Format(time.RFC3339Nano))
	for _, container := range podspec.Containers(&pod.Spec) {
		for _, variable := range variables {
			// The kubelet would expand $(NAME) in a value. Coming last, no other variable's value can refer to these.
			container.Env = append(container.Env, corev1.EnvVar{Name: variable.Name, Value: strings.ReplaceAll(variable.Value, "$", "$$")})
		}
	}
	return pod
}

// outcomeOf returns nil for a pod that is still at work. It goes by the containers, which end some seconds before the
// pod's phase says so.
func outcomeOf(pod *corev1.Pod) *outcome {
	statuses := pod.Status.ContainerStatuses
	ended := len(statuses) == len(pod.Spec.Containers) && !slices.ContainsFunc(statuses, func(c corev1.ContainerStatus) bool { return c.State.Terminated == nil })
	switch {
	case !ended && pod.Status.Phase != corev1.PodFailed && pod.Status.Phase != corev1.PodSucceeded:
		return nil
	case pod.Status.Reason != "":
		return failure("%s: %s", pod.Status.Reason, pod.Status.Message)
	case pod.DeletionTimestamp != nil && !endedBeforeDeletion(pod):
		return failure("its pod %s was deleted", pod.Name)
	}
	candidates := statuses
	if !ended {
		candidates = pod.Status.InitContainerStatuses
	}
	content := ""
	for _, container := range candidates {
		exit := container.State.Terminated
		if exit != nil && exit.ExitCode != 0 {
			return failure("%s", exitMessage(pod, container.Name, exit))
		}
		if exit != nil && container.Name == pod.Spec.Containers[0].Name {
			content = exit.Message
		}
	}
	if pod.Status.Phase == corev1.PodFailed && !ended {
		return failure("its pod has failed")
	}
	return exited(0, content, min(wire.MaxStepOutputs, maxPodMessages/(len(pod.Spec.InitContainers)+len(pod.Spec.Containers))))
}

// endedBeforeDeletion tells a step that had done its work from one that exited with zero because it was told to stop.
func endedBeforeDeletion(pod *corev1.Pod) bool {
	asked := pod.DeletionTimestamp.Unix() - *cmp.Or(pod.DeletionGracePeriodSeconds, new(int64))
	return !slices.ContainsFunc(pod.Status.ContainerStatuses, func(c corev1.ContainerStatus) bool {
		return c.State.Terminated == nil || c.State.Terminated.FinishedAt.Unix() >= asked
	})
}

func exitMessage(pod *corev1.Pod, container string, exit *corev1.ContainerStateTerminated) string {
	message := fmt.Sprintf("exited with code %d", exit.ExitCode)
	if len(pod.Spec.InitContainers)+len(pod.Spec.Containers) > 1 {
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
