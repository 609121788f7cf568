package revision

import (
	"context"
	"encoding/json"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/kinds"
)

// Freeze stores what a run keeps of its Workflow, which is its one revision, and returns the names of the parts.
func Freeze(ctx context.Context, hub client.Writer, run v1alpha1.ResourceID, frozen *kinds.Frozen) ([]string, error) {
	spec, err := json.Marshal(frozen)
	if err != nil {
		return nil, fmt.Errorf("encode the run's steps: %w", err)
	}
	shelf := shelfOf(run)
	sealed, err := assignment.EncodeInParts(shelf.PartOwner, assignment.Content{Spec: spec, Objects: frozen.Objects})
	if err != nil {
		return nil, &kinds.Problem{Reason: kinds.ReasonInvalidSpec, Message: err.Error()}
	}
	if err := shelf.Put(ctx, hub, sealed.Parts); err != nil {
		return nil, err
	}
	return sealed.Payload.Parts, nil
}

// Thaw reads that back.
func Thaw(ctx context.Context, hub client.Reader, run v1alpha1.ResourceID, parts []string) (*kinds.Frozen, error) {
	frozen := &kinds.Frozen{}
	objects, _, err := read(ctx, hub, shelfOf(run), v1alpha1.Payload{Format: assignment.Format, Parts: parts}, "its frozen steps", frozen)
	if err != nil {
		return nil, err
	}
	frozen.Objects = objects
	return frozen, nil
}
