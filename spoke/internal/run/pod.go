package run

import (
	"context"
	"encoding/json"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/podspec"
	"nave.dev/nave/spoke/internal/pods"
)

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
		spec := pod.Spec
		err = pods.TryWith(pod.ObjectMeta, pods.Pinned(pod.Annotations), func(metadata metav1.ObjectMeta) (err error) {
			pod, err = writer.Create(ctx, &corev1.Pod{ObjectMeta: metadata, Spec: spec}, metav1.CreateOptions{FieldManager: names.FieldManager})
			return err
		})
	}
	if err != nil {
		s.Attempt.noteFailedCreation(err, p.work.Health.Clock.Now())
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

// pin keeps the node of a step's pod that an earlier agent has made. The step runs as well without that, so a failure is no
// fault of the run.
func (p *pass) pin(ctx context.Context, pod *corev1.Pod) {
	if annotations := pods.Pinned(pod.Annotations); len(annotations) > 0 && pod.DeletionTimestamp == nil {
		_ = p.patch(ctx, pod, podPatch{Metadata: metav1.ObjectMeta{Annotations: annotations}})
	}
}

// podPatch is what the agent changes of a pod that exists.
type podPatch struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     deadline          `json:"spec,omitzero"`
}

type deadline struct {
	Seconds int64 `json:"activeDeadlineSeconds"`
}

// patch changes a pod, and never a later one of its name.
func (p *pass) patch(ctx context.Context, pod *corev1.Pod, change podPatch) error {
	writer, err := p.Tenants.PodsOf(pod.Namespace)
	if err != nil {
		return err
	}
	change.Metadata.UID = pod.UID
	// It is plain data, which always encodes.
	encoded, _ := json.Marshal(change)
	_, err = writer.Patch(ctx, pod.Name, types.MergePatchType, encoded, metav1.PatchOptions{FieldManager: names.FieldManager})
	return err
}
