package workers

import (
	"context"
	"maps"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/spoke/internal/pods"
)

// pinning returns the annotations that keep a claimed worker's node. They override a safe-to-evict of "true", whoever set it.
func pinning(w *worker) map[string]string {
	own := maps.Clone(w.Annotations)
	if own[pods.AnnotationSafeToEvict] != "false" {
		delete(own, pods.AnnotationSafeToEvict)
	}
	return pods.Pinned(own)
}

// withoutConsent adds to a claim the change that it needs even where a policy refuses the pinning: the worker is no longer safe to
// evict. With an empty value, the Cluster Autoscaler keeps the node of a pod that has no controller.
func withoutConsent(marks metav1.ObjectMeta, w *worker) metav1.ObjectMeta {
	claim := marks.DeepCopy()
	if w.Annotations[pods.AnnotationSafeToEvict] == "true" {
		metav1.SetMetaDataAnnotation(claim, pods.AnnotationSafeToEvict, "")
	}
	return *claim
}

// advice returns the annotations for node autoscalers that a worker lacks.
func advice(w *worker) map[string]string {
	value, set := w.Annotations[pods.AnnotationSafeToEvict]
	switch refused := set && value == ""; {
	case !w.usable() || refused:
		return nil
	case w.claimed():
		return pinning(w)
	}
	return pods.Evictable(w.Annotations)
}

// advise adds those annotations to the workers that an earlier agent has created or claimed. A worker works without them, so a
// failure is not reported, and the next pass tries again.
func (r *Registry) advise(ctx context.Context, pool v1alpha1.ResourceID) {
	for _, w := range r.workersOf(pool) {
		if annotations := advice(w); len(annotations) > 0 {
			// The resource version keeps a worker that has just been claimed from being called safe to evict.
			_, err := r.mark(ctx, w, metav1.ObjectMeta{UID: w.UID, ResourceVersion: w.ResourceVersion, Annotations: annotations})
			if err != nil && !pods.Refused(err) {
				return
			}
		}
	}
}
