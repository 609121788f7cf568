package tenant

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"nave.dev/nave/pkg/names"
)

// CreatePod creates a pod as the tenant of its namespace, unless the pod violates the baseline.
func (t Tenants) CreatePod(ctx context.Context, pod *corev1.Pod) (*corev1.Pod, error) {
	guard := baseline{t, pod.Namespace}
	applies, err := guard.applies(ctx)
	if applies {
		err = guard.checkPod(&pod.ObjectMeta, &pod.Spec)
	}
	if err != nil {
		return nil, err
	}
	return t.coreFor(pod.Namespace).Pods(pod.Namespace).Create(ctx, pod, metav1.CreateOptions{FieldManager: names.FieldManager})
}

// PatchPod patches a pod as the tenant of its namespace.
func (t Tenants) PatchPod(ctx context.Context, pod metav1.Object, kind types.PatchType, patch []byte) (*corev1.Pod, error) {
	return t.coreFor(pod.GetNamespace()).Pods(pod.GetNamespace()).Patch(ctx, pod.GetName(), kind, patch, metav1.PatchOptions{FieldManager: names.FieldManager})
}

// DeletePod deletes a pod as the tenant of its namespace, but never a later pod with the same name. With ifUnchanged, it
// also fails if the pod has changed since it was read.
func (t Tenants) DeletePod(ctx context.Context, pod metav1.Object, ifUnchanged bool) error {
	only := &metav1.Preconditions{UID: new(pod.GetUID())}
	if ifUnchanged {
		only.ResourceVersion = new(pod.GetResourceVersion())
	}
	return t.coreFor(pod.GetNamespace()).Pods(pod.GetNamespace()).Delete(ctx, pod.GetName(), metav1.DeleteOptions{Preconditions: only})
}
