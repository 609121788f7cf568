// Package resource holds the operations on one resource that has revisions, such as an App: following and steering its
// rollout, scaling it, explaining its placement and recovering its Secrets. The commands and the dashboard both call them.
package resource

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/cli/internal/hubclient"
	"nave.dev/nave/cli/internal/overview"
	"nave.dev/nave/cli/internal/preview"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/names"
)

// hubTimeout is how long an operation waits for the hub to notice a change.
const hubTimeout = 15 * time.Second

// busyBackoff retries a conditional write to a resource whose status the hub may be writing many times a second.
var busyBackoff = wait.Backoff{Steps: 20, Duration: 10 * time.Millisecond, Factor: 1.25, Jitter: 1}

// Handle names a resource of one of kinds.WithRevisions, and the hub that has it.
type Handle struct {
	Hub *hubclient.Hub
	ID  v1alpha1.ResourceID
}

// Outcome tells the user what an operation has done. With an error, it tells only of the part that was done.
type Outcome struct {
	// Lines are the result. Notes go before them, and Advice after them.
	Notes, Lines, Advice []string
}

// String returns KIND/NAME.
func (h Handle) String() string {
	return overview.Reference(h.ID)
}

// Arguments returns KIND/NAME with its -n, for a command that a message suggests.
func (h Handle) Arguments() string {
	return names.Arguments(h.ID)
}

func (h Handle) get(ctx context.Context) (kinds.Resource, error) {
	object := hubclient.Empty(h.ID)
	if err := h.Hub.Read(ctx, h.ID, object); err != nil {
		return nil, err
	}
	return h.decode(object)
}

// decode accepts an unreadable spec, because an undo may be just what such a resource needs.
func (h Handle) decode(object *unstructured.Unstructured) (kinds.Resource, error) {
	if object.GetDeletionTimestamp() != nil {
		return nil, fmt.Errorf("%s is being deleted", h)
	}
	return hubclient.DecodeResource(object)
}

// annotate changes the annotations, on condition that the resource has not changed since edit saw it.
func (h Handle) annotate(ctx context.Context, edit func(r kinds.Resource, annotations map[string]string) error) error {
	return kube.RetryOnConflict(busyBackoff, func() error {
		r, err := h.get(ctx)
		if err != nil {
			return err
		}
		annotations := map[string]string{}
		maps.Copy(annotations, r.Object().GetAnnotations())
		if err := edit(r, annotations); err != nil || maps.Equal(annotations, r.Object().GetAnnotations()) {
			return err
		}
		before := hubclient.Empty(h.ID)
		before.SetResourceVersion(r.Object().GetResourceVersion())
		before.SetAnnotations(r.Object().GetAnnotations())
		after := before.DeepCopy()
		after.SetAnnotations(annotations)
		if err := h.Hub.Patch(ctx, after, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})); err != nil {
			return fmt.Errorf("annotate %s: %w", h, err)
		}
		return nil
	})
}

// awaitHub waits a short while until done is true of the resource, and reports whether that happened.
func (h Handle) awaitHub(ctx context.Context, done func(kinds.Resource) (bool, error)) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, hubTimeout)
	defer cancel()
	err := hubclient.FollowObject(ctx, h.Hub, h.ID, h.decode, done)
	if errors.Is(err, context.DeadlineExceeded) {
		return false, nil
	}
	return err == nil, err
}

// Diff says how the objects of one revision differ from those of another.
func (h Handle) Diff(ctx context.Context, comparison preview.Comparison) (preview.Difference, error) {
	r, err := h.get(ctx)
	if err != nil {
		return preview.Difference{}, err
	}
	return preview.Compare(ctx, h.Hub, r, comparison)
}

// Explain says why each cluster runs the resource, or does not. A user who can see neither the fleet nor the namespace's part of it
// gets what the resource's status says.
func (h Handle) Explain(ctx context.Context) (explanation preview.Explanation, err error) {
	object := hubclient.Empty(h.ID)
	if err := h.Hub.Read(ctx, h.ID, object); err != nil {
		return explanation, err
	}
	fleet, err := preview.Load(ctx, h.Hub, time.Now(), h.ID.Namespace)
	if err == nil {
		explanation, err = fleet.Explain(ctx, object)
	}
	var why string
	switch status, refused := errors.AsType[*apierrors.StatusError](err); {
	case errors.Is(err, preview.ErrNoView) && ctx.Err() == nil:
		why = err.Error()
	case !apierrors.IsForbidden(err):
		return explanation, err
	case refused && status.ErrStatus.Details != nil:
		why = "a reason for each cluster needs the right to read " + status.ErrStatus.Details.Kind
	default:
		why = err.Error()
	}
	r, err := hubclient.DecodeResource(object)
	if err != nil {
		return explanation, err
	}
	return preview.FromStatus(r, why), nil
}
