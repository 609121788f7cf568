package resource

import (
	"context"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/decide/kinds"
)

// Pause stops the rollout of new revisions. It reports false if the rollout was already paused.
func (h Handle) Pause(ctx context.Context) (changed bool, err error) {
	err = h.annotate(ctx, func(_ kinds.Resource, annotations map[string]string) error {
		changed = annotations[v1alpha1.AnnotationPaused] != "true"
		annotations[v1alpha1.AnnotationPaused] = "true"
		return nil
	})
	return changed, err
}

// Resume ends a pause or an undo. It returns the failed or undone revision that will be rolled out again, if any.
func (h Handle) Resume(ctx context.Context) (retried string, err error) {
	err = h.annotate(ctx, func(r kinds.Resource, annotations map[string]string) error {
		retried = r.Status().FailedRevision
		if undone(r) {
			retried = r.Status().Revision
		}
		delete(annotations, v1alpha1.AnnotationPaused)
		delete(annotations, v1alpha1.AnnotationUndo)
		annotations[v1alpha1.AnnotationResume] = nonce()
		return nil
	})
	return retried, err
}
