package workers

import (
	"context"
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/pkg/names"
	"nave.dev/nave/spoke/internal/pods"
)

// create makes a worker. As with each of these writes, it is made as the tenant, and the Desk hears of it at once.
func (d *Desk) create(ctx context.Context, pod *corev1.Pod) error {
	writer, err := d.tenants.PodsOf(pod.Namespace)
	if err != nil {
		return err
	}
	return pods.TryWith(pod.ObjectMeta, pods.Evictable(pod.Annotations), func(metadata metav1.ObjectMeta) error {
		created, err := writer.Create(ctx, &corev1.Pod{ObjectMeta: metadata, Spec: pod.Spec}, metav1.CreateOptions{FieldManager: names.FieldManager})
		if err == nil {
			d.put(workerOf(created))
		}
		return err
	})
}

// mark adds labels and annotations, on condition that the pod has the UID and the resource version that marks has.
func (d *Desk) mark(ctx context.Context, w *worker, marks metav1.ObjectMeta) (*worker, error) {
	writer, err := d.tenants.PodsOf(w.Namespace)
	if err != nil {
		return nil, err
	}
	// Metadata is plain data, which always encodes.
	patch, _ := json.Marshal(metav1.PartialObjectMetadata{ObjectMeta: marks})
	marked, err := writer.Patch(ctx, w.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: names.FieldManager})
	if err != nil {
		return nil, err
	}
	if w = workerOf(marked); w == nil {
		return nil, apierrors.NewNotFound(corev1.Resource("workers"), marked.Name)
	}
	d.put(w)
	return w, nil
}

// destroy deletes a worker. One that was seen unclaimed is deleted only if it has not changed since.
func (d *Desk) destroy(ctx context.Context, w *worker) error {
	writer, err := d.tenants.PodsOf(w.Namespace)
	if err != nil || w.going() {
		return err
	}
	condition := &metav1.Preconditions{UID: &w.UID}
	if !w.claimed() {
		condition.ResourceVersion = &w.ResourceVersion
	}
	if err = client.IgnoreNotFound(writer.Delete(ctx, w.Name, metav1.DeleteOptions{Preconditions: condition})); err == nil {
		d.dismiss(w)
	}
	return err
}

// fetch asks the API server for the workers that have a label, so that none is missed whose write got no answer.
func (d *Desk) fetch(ctx context.Context, namespace, label, value string) ([]*worker, error) {
	var listed corev1.PodList
	if err := d.tenants.Reader.List(ctx, &listed, client.InNamespace(namespace), client.MatchingLabels{label: value}); err != nil {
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
