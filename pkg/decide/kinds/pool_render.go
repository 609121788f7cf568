package kinds

import (
	"cmp"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/strategicpatch"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/manifest"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/text"
	"nave.dev/nave/pkg/variables"
)

const (
	// keepAlive waits in the background, since a shell handles no signal while a command runs in front.
	keepAlive = `trap "exit 0" TERM; while :; do sleep 86400 & wait $!; done`
	// workerGrace is short because a worker that is going still takes a place in its pool.
	workerGrace int64 = 2
)

func (p pool) Parse(reader *manifest.Reader, content assignment.RevisionContent) (Template, error) {
	return typedTemplate(reader, content, decodePool, overridePool, p.render)
}

func (p pool) render(_ *manifest.Reader, spec *v1alpha1.WorkerPoolContent, sources []*unstructured.Unstructured, inputs Inputs) (_ Rendering, err error) {
	// No App can have a dot in its name, so none can have these copies' names.
	config := follower{prefix: p.Name + ".pool", labels: map[string]string{v1alpha1.LabelPool: p.Name}, namespace: p.Namespace, sources: sources, variables: &inputs.Variables}
	payload := assignment.Pool{MinIdle: pinned(&spec.MinIdle), MaxWorkers: pinned(&spec.MaxWorkers)}
	if payload.Expects, err = config.follow(&spec.Template.Spec); err != nil {
		return Rendering{}, err
	}
	makeWorker(&spec.Template.Spec)
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&corev1.PodTemplate{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "PodTemplate"},
		ObjectMeta: metav1.ObjectMeta{Name: p.Name},
		Template:   spec.Template,
	})
	if err != nil {
		return Rendering{}, fmt.Errorf("encode the template: %w", err)
	}
	payload.Content = names.Hash(hashDigits, text.JSON(fields))
	packed, err := pack(p.ID(), payload, append(config.shared, manifest.Object{Unstructured: &unstructured.Unstructured{Object: fields}, Origin: "template"}))
	return Rendering{Content: packed}, err
}

func makeWorker(spec *corev1.PodSpec) {
	spec.RestartPolicy = corev1.RestartPolicyNever
	spec.TerminationGracePeriodSeconds = cmp.Or(spec.TerminationGracePeriodSeconds, new(workerGrace))
	if spec.ServiceAccountName == "" && spec.DeprecatedServiceAccount == "" {
		spec.AutomountServiceAccountToken = cmp.Or(spec.AutomountServiceAccountToken, new(false))
	}
	if first := &spec.Containers[0]; len(first.Command)+len(first.Args) == 0 {
		first.Command = []string{"sh", "-c", keepAlive}
	}
}

func overridePool(reader *manifest.Reader, expander variables.Expander, document []byte, _ *v1alpha1.WorkerPoolContent, override v1alpha1.Override) ([]byte, *v1alpha1.WorkerPoolContent, error) {
	schema, err := strategicpatch.NewPatchMetaFromStruct(v1alpha1.WorkerPoolContent{})
	if err != nil {
		return nil, nil, err
	}
	if document, err = patch(reader, document, override, schema); err != nil {
		return nil, nil, err
	}
	after := &v1alpha1.WorkerPoolContent{}
	if err := decodeSample(expander, document, after); err != nil {
		return nil, nil, err
	}
	return document, after, validatePool(after)
}

func decodePool(document []byte) (*v1alpha1.WorkerPoolContent, error) {
	content := &v1alpha1.WorkerPoolContent{}
	if err := decodeStrictly(document, content); err != nil {
		return nil, err
	}
	return content, validatePool(content)
}

func validatePool(content *v1alpha1.WorkerPoolContent) error {
	switch least, most := content.MinIdle, content.MaxWorkers; {
	case least < fromShare || most < fromShare || most == 0 || max(least, most) > maxWorkers:
		return fmt.Errorf("minIdle must be from 0, and maxWorkers from 1, to %d", maxWorkers)
	case most != fromShare && least > most:
		return errors.New("minIdle is more than maxWorkers")
	case cmp.Or(content.Template.Spec.RestartPolicy, corev1.RestartPolicyNever) != corev1.RestartPolicyNever:
		return errors.New("a worker is replaced, never restarted: leave template.spec.restartPolicy out")
	}
	return validateContainers(&content.Template.Spec)
}
