package resource

import (
	"context"
	"fmt"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/decide/kinds"
)

// Pause stops the rollout of new revisions.
func (h Handle) Pause(ctx context.Context) (Outcome, error) {
	var line string
	err := h.annotate(ctx, func(_ kinds.Resource, annotations map[string]string) error {
		line = fmt.Sprintf("%s is paused.", h)
		if annotations[v1alpha1.AnnotationPaused] == "true" {
			line = fmt.Sprintf("%s is already paused.", h)
		}
		annotations[v1alpha1.AnnotationPaused] = "true"
		return nil
	})
	if err != nil {
		return Outcome{}, err
	}
	return Outcome{Lines: []string{line}}, nil
}

// Resume ends a pause or an undo, and retries what has failed. If expected is set, it has to be the newest revision.
func (h Handle) Resume(ctx context.Context, expected string) (Outcome, error) {
	var retried string
	err := h.annotate(ctx, func(r kinds.Resource, annotations map[string]string) error {
		if newest := r.Status().Revision; expected != "" && expected != newest {
			return fmt.Errorf("the newest revision of %s is %s, not %s; nothing was resumed", h, newest, expected)
		}
		retried = r.Status().FailedRevision
		if undone(r) {
			retried = r.Status().Revision
		}
		delete(annotations, v1alpha1.AnnotationPaused)
		delete(annotations, v1alpha1.AnnotationUndo)
		annotations[v1alpha1.AnnotationResume] = nonce()
		return nil
	})
	switch {
	case err != nil:
		return Outcome{}, err
	case retried != "":
		return Outcome{Lines: []string{fmt.Sprintf("%s is resumed: revision %s is rolled out again.", h, retried)}}, nil
	}
	return Outcome{Lines: []string{fmt.Sprintf("%s is resumed.", h)}}, nil
}
