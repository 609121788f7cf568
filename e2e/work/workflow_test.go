package work_test

import (
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
)

// played returns a step that lasts until the test ends it.
func played(name string, fields ...string) string {
	return flow.Component(name, append(fields, flow.ManualPods("step:1"))...)
}

// instant returns a step that a simulated node completes.
func instant(name string, fields ...string) string {
	return flow.Component(name, append(fields, "container: {image: 'step:1'}")...)
}

func podsOf(run, step string) client.MatchingLabels {
	return client.MatchingLabels{v1alpha1.LabelRun: run, v1alpha1.LabelStep: step}
}

// end plays the next attempt of a step to its end, and returns its pod.
func end(spoke rig.Scene, run, step string, code int32, outputs string) *corev1.Pod {
	spoke.T.Helper()
	pod, exit := spoke.AwaitPendingPod(podsOf(run, step)), rig.Exited(code)
	exit.State.Terminated.Message = outputs
	spoke.Play(pod, exit)
	return pod
}

func envOf(pod *corev1.Pod) map[string]string {
	env := map[string]string{}
	for _, variable := range pod.Spec.Containers[0].Env {
		env[variable.Name] = variable.Value
	}
	return env
}
