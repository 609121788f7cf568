package workers

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/pkg/text"
	"nave.dev/nave/spoke/internal/pods"
)

// create creates a worker. Like each write in this file, it acts as the tenant and updates the Registry at once.
func (r *Registry) create(ctx context.Context, pod *corev1.Pod) error {
	return pods.TryWith(pod.ObjectMeta, pods.Evictable(pod.Annotations), func(metadata metav1.ObjectMeta) error {
		created, err := r.tenants.CreatePod(ctx, &corev1.Pod{ObjectMeta: metadata, Spec: pod.Spec})
		if err == nil {
			r.put(workerOf(created))
		}
		return err
	})
}

// mark adds labels and annotations, on condition that the pod has the UID and the resource version in marks.
func (r *Registry) mark(ctx context.Context, w *worker, marks metav1.ObjectMeta) (*worker, error) {
	marked, err := r.tenants.PatchPod(ctx, w, types.MergePatchType, text.JSON(metav1.PartialObjectMetadata{ObjectMeta: marks}))
	if err != nil {
		return nil, err
	}
	w = workerOf(marked)
	if w == nil {
		return nil, apierrors.NewNotFound(corev1.Resource("workers"), marked.Name)
	}
	r.put(w)
	return w, nil
}

// destroy deletes a worker. An unclaimed worker is deleted only if it has not changed, since it may just have been claimed.
func (r *Registry) destroy(ctx context.Context, w *worker) error {
	if w.going() {
		return nil
	}
	err := client.IgnoreNotFound(r.tenants.DeletePod(ctx, w, !w.claimed()))
	if err == nil {
		r.noteDeleting(w)
	}
	return err
}

// fetch lists the workers that have a label. It asks the API server, so that it misses no worker whose write got no answer.
func (r *Registry) fetch(ctx context.Context, namespace, label, value string) ([]*worker, error) {
	var listed corev1.PodList
	if err := r.tenants.Reader.List(ctx, &listed, client.InNamespace(namespace), client.MatchingLabels{label: value}); err != nil {
		return nil, fmt.Errorf("list workers: %w", err)
	}
	var found []*worker
	for i := range listed.Items {
		if w := workerOf(&listed.Items[i]); w != nil {
			found = append(found, w)
		}
	}
	return found, nil
}
