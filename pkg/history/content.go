package history

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/decide/revision"
)

func partsOf(id v1alpha1.ResourceID) assignment.PartStore {
	return assignment.PartStore{PartOwner: assignment.RevisionsOf(id), Namespace: Namespace(id)}
}

// ReadContent loads a stored revision's content into it. Content that is lost or damaged is a Problem.
func ReadContent(ctx context.Context, hub client.Reader, id v1alpha1.ResourceID, stored *revision.Revision) error {
	var content assignment.RevisionContent
	sources, size, err := read(ctx, hub, id, stored.Payload, "revision "+stored.Name, &content)
	if err != nil {
		return err
	}
	content.Sources = sources
	return stored.SetContent(content, size)
}

// Freeze stores a run's copy of its Workflow, which is the run's only revision, and returns the names of the parts.
func Freeze(ctx context.Context, hub client.Writer, run v1alpha1.ResourceID, frozen *assignment.Frozen) ([]string, error) {
	spec, err := json.Marshal(frozen)
	if err != nil {
		return nil, fmt.Errorf("encode the run's steps: %w", err)
	}
	store := partsOf(run)
	encoded, err := assignment.EncodeInParts(store.PartOwner, assignment.Content{Spec: spec, Objects: frozen.Objects})
	if err != nil {
		return nil, &kinds.Problem{Reason: kinds.ReasonInvalidSpec, Message: err.Error()}
	}
	if err := store.Put(ctx, hub, encoded.Parts); err != nil {
		return nil, err
	}
	return encoded.Payload.Parts, nil
}

// Thaw reads what Freeze stored. Content that is lost or damaged is a Problem.
func Thaw(ctx context.Context, hub client.Reader, run v1alpha1.ResourceID, parts []string) (*assignment.Frozen, error) {
	frozen := &assignment.Frozen{}
	objects, _, err := read(ctx, hub, run, v1alpha1.Payload{Format: assignment.Format, Parts: parts}, "its frozen steps", frozen)
	if err != nil {
		return nil, err
	}
	frozen.Objects = objects
	return frozen, nil
}

// read decodes a stored payload's spec, and returns its objects and its size.
func read[T any](ctx context.Context, hub client.Reader, id v1alpha1.ResourceID, payload v1alpha1.Payload, what string, spec *T) ([]*unstructured.Unstructured, int, error) {
	encoded, err := partsOf(id).Fetch(ctx, hub, payload)
	if err != nil && !errors.Is(err, assignment.ErrUnreadable) {
		return nil, 0, err
	}
	var opened assignment.Content
	if err == nil {
		opened, err = encoded.Open()
	}
	if err == nil {
		err = assignment.Decode(opened.Spec, spec)
	}
	if err != nil {
		return nil, 0, &kinds.Problem{Reason: revision.ReasonUnreadable, Message: fmt.Sprintf("%s cannot be read: %v", what, err)}
	}
	return opened.Objects, encoded.Bytes(), nil
}
