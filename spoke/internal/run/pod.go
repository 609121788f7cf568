package run

import (
	"context"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/podspec"
	"nave.dev/nave/pkg/text"
	"nave.dev/nave/spoke/internal/pods"
)

// create makes the pod of a step that has a template.
func (d *driver) create(ctx context.Context, s *step) *assignment.StepOutcome {
	variables, lack := d.environment(s)
	if lack != nil {
		return lack
	}
	verdict := d.obstacle
	if verdict.Fine() {
		verdict = d.work.Expect(ctx, s.spec.Expects)
	}
	if !verdict.Fine() {
		return d.refused(s, verdict)
	}
	pod := newPod(d.work.Owner, s, variables)
	pod.Name = d.podName(s)
	spec := pod.Spec
	err := pods.TryWith(pod.ObjectMeta, pods.Pinned(pod.Annotations), func(metadata metav1.ObjectMeta) (err error) {
		pod, err = d.Tenants.CreatePod(ctx, &corev1.Pod{ObjectMeta: metadata, Spec: spec})
		return err
	})
	if err != nil {
		s.noteFailedCreation(err, d.work.Health.Clock.Now())
		return d.refused(s, d.work.PodRefusal(err))
	}
	s.Pod, s.Attempt.PodUID, s.Message = pod.Name, pod.UID, ""
	return nil
}

func newPod(run v1alpha1.ResourceID, s *step, variables []v1alpha1.Variable) *corev1.Pod {
	pod := pods.FromTemplate(run, s.spec.Template)
	metav1.SetMetaDataLabel(&pod.ObjectMeta, v1alpha1.LabelRun, run.Name)
	metav1.SetMetaDataLabel(&pod.ObjectMeta, v1alpha1.LabelStep, s.Name)
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, assignment.AnnotationStartedAt, s.Attempt.Since.UTC().Format(time.RFC3339Nano))
	for _, container := range podspec.Containers(&pod.Spec) {
		for _, variable := range variables {
			// The kubelet would expand $(NAME) in a value. Coming last, no other variable's value can refer to these.
			container.Env = append(container.Env, corev1.EnvVar{Name: variable.Name, Value: strings.ReplaceAll(variable.Value, "$", "$$")})
		}
	}
	return pod
}

// pin adds the annotations for node autoscalers to a pod that an earlier agent has created. The step runs without them too, so a
// failure is not reported.
func (d *driver) pin(ctx context.Context, pod *corev1.Pod) {
	if annotations := pods.Pinned(pod.Annotations); len(annotations) > 0 && pod.DeletionTimestamp == nil {
		_ = d.patch(ctx, pod, annotations, nil)
	}
}

// patch adds annotations to a pod and changes its spec. Either may be nil. It never changes a later pod of the same name.
func (d *driver) patch(ctx context.Context, pod *corev1.Pod, annotations map[string]string, spec *corev1ac.PodSpecApplyConfiguration) error {
	encoded := text.JSON(new(corev1ac.PodApplyConfiguration).WithUID(pod.UID).WithAnnotations(annotations).WithSpec(spec))
	_, err := d.Tenants.PatchPod(ctx, pod, types.MergePatchType, encoded)
	return err
}

// halting makes the kubelet end a pod, by a deadline that has passed.
var halting = corev1ac.PodSpec().WithActiveDeadlineSeconds(1)
