package dispatch

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/kube"
)

// mirror copies a spoke's statuses onto the selected hub objects that ask for them.
func (t *task) mirror(ctx context.Context, mirrors []assignment.Mirror) error {
	var failures []error
	for _, mirror := range mirrors {
		if t.memo.mirrored[mirror.Ref] == string(mirror.Status) {
			continue
		}
		if err := t.mirrorOne(ctx, mirror); client.IgnoreNotFound(err) != nil {
			failures = append(failures, fmt.Errorf("mirror the status of %s: %w", mirror.Ref, err))
			continue
		}
		if t.memo.mirrored == nil {
			t.memo.mirrored = map[assignment.Ref]string{}
		}
		t.memo.mirrored[mirror.Ref] = string(mirror.Status)
	}
	return errors.Join(failures...)
}

func (t *task) mirrorOne(ctx context.Context, mirror assignment.Mirror) error {
	object, err := t.mirrorTarget(ctx, mirror.Ref)
	if object == nil {
		return err
	}
	status := &unstructured.Unstructured{}
	if json.Unmarshal(mirror.Status, &status.Object) != nil || status.Object == nil {
		return nil //nolint:nilerr // A status that is no object cannot be mirrored, now or on a second try.
	}
	translateGenerations(status, mirror.Generation, object.GetGeneration())
	if reflect.DeepEqual(object.Object["status"], status.Object) {
		return nil
	}
	patch := client.MergeFromWithOptions(object.DeepCopy(), client.MergeFromWithOptimisticLock{})
	object.Object["status"] = status.Object
	err = t.live.Status().Patch(ctx, object.DeepCopy(), patch)
	if apierrors.IsNotFound(err) {
		// The kind has no status subresource.
		err = t.live.Patch(ctx, object, patch)
	}
	return err
}

// mirrorTarget returns nil unless the spec asks to mirror onto the object. The reference comes from a spoke, which must
// not choose what the hub writes to.
func (t *task) mirrorTarget(ctx context.Context, ref assignment.Ref) (*unstructured.Unstructured, error) {
	sources, _ := t.sources.of(t.ID)
	kind := schema.GroupKind{Group: ref.Group, Kind: ref.Kind}
	asking := slices.DeleteFunc(slices.Clone(sources), func(s kinds.Source) bool {
		return !s.Mirror || s.Kind.GroupKind() != kind || s.Namespace != ref.Namespace
	})
	if len(asking) == 0 {
		return nil, nil
	}
	object := kube.Untyped(asking[0].Kind)
	if err := t.live.Get(ctx, client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name}, object); err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(asking, func(s kinds.Source) bool { return s.Picks(kind, ref.Namespace, ref.Name, object.GetLabels()) }) {
		return nil, nil
	}
	return object, nil
}

// translateGenerations makes a status that is current on the spoke current on the hub, and an outdated one outdated.
func translateGenerations(status *unstructured.Unstructured, spoke, hub int64) {
	parents := []any{status.Object}
	if conditions, ok := status.Object["conditions"].([]any); ok {
		parents = append(parents, conditions...)
	}
	for _, parent := range parents {
		fields, _ := parent.(map[string]any)
		if observed, ok := fields["observedGeneration"].(int64); ok && observed == spoke {
			fields["observedGeneration"] = hub
		} else if ok {
			fields["observedGeneration"] = max(hub-1, 0)
		}
	}
}
