package apply

import (
	"context"
	"errors"
	"fmt"
	"maps"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/internal/names"
	"nave.dev/nave/pkg/catalog"
	"nave.dev/nave/spoke/internal/health"
	"nave.dev/nave/spoke/internal/live"
	"nave.dev/nave/spoke/internal/tenant"
)

// neverStored is a resource version that no object has. An apply that carries it creates a missing object and is
// refused for an existing one, so that nobody's object is taken between a look and a write.
const neverStored = "1"

// errExists comes from create, together with the object that is in the way.
var errExists = errors.New("exists already")

func (s *Session) create(ctx context.Context, object *Object) (*live.Object, error) {
	desired := s.desired(ctx, object, nil)
	desired.SetResourceVersion(neverStored)
	created, err := s.write(ctx, object, desired)
	if s.Owner.Namespace == "" && namespaceIsMissing(err) {
		if err = client.IgnoreAlreadyExists(s.Client.Create(ctx, tenant.Implied(object.Ref.Namespace))); err == nil {
			created, err = s.write(ctx, object, desired)
		}
	}
	if !apierrors.IsConflict(err) {
		return created, err
	}
	if existing, fetchErr := s.fetch(ctx, object.Ref, object.resource); existing != nil && fetchErr == nil {
		return existing, errExists
	}
	return nil, err
}

func (s *Session) update(ctx context.Context, object *Object, current *live.Object) (*live.Object, error) {
	current, err := s.clearStrategy(ctx, object, current)
	if err == nil && current.GetLabels()[v1alpha1.LabelLeft] != "" {
		current, err = s.unmarkLeft(ctx, object, current)
	}
	if err != nil {
		return nil, err
	}
	desired := s.desired(ctx, object, current)
	updated, err := s.write(ctx, object, desired)
	if err == nil || !changesImmutable(err) {
		return updated, err
	}
	if object.GetAnnotations()[v1alpha1.AnnotationRecreate] != "true" || s.adopted(current) || catalog.Kept(current.Unstructured) {
		return nil, s.immutable(object, current, err)
	}
	if err := s.replace(ctx, object, current); err != nil {
		return nil, err
	}
	created, err := s.create(ctx, object)
	if errors.Is(err, errExists) {
		return nil, &verdictError{health.Progressing("is being deleted, and will be made anew")}
	}
	return created, err
}

// replace deletes an object to make way for its new content, once the API server has said that it would take that.
func (s *Session) replace(ctx context.Context, object *Object, current *live.Object) error {
	writer := s.Writer.Resource(object.resource).Namespace(object.Ref.Namespace)
	trial := metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}, FieldValidation: metav1.FieldValidationStrict}
	// A quota counts the old object as well, and has room again once that is gone.
	if _, err := writer.Create(ctx, s.desired(ctx, object, nil), trial); err != nil && !apierrors.IsAlreadyExists(err) && !overQuota(err) {
		return err
	}
	if known := s.Memory.entries[object.Ref]; known.Applied != "" {
		known.Applied, s.Memory.dirty = "", true
	}
	s.sighting(object.Ref).content = ""
	if err := s.Flush(ctx); err != nil {
		return err
	}
	return s.delete(ctx, object.resource, current)
}

// desired returns what to apply. With the current object, the apply holds for that very object only.
func (s *Session) desired(ctx context.Context, object *Object, current *live.Object) *unstructured.Unstructured {
	desired := object.DeepCopy()
	labels := map[string]string{}
	maps.Copy(labels, desired.GetLabels())
	labels[v1alpha1.LabelOwner] = names.OwnerID(s.Owner)
	annotations := map[string]string{}
	maps.Copy(annotations, desired.GetAnnotations())
	annotations[v1alpha1.AnnotationOwner], annotations[v1alpha1.AnnotationHash] = s.Owner.String(), object.content
	if current != nil {
		desired.SetUID(current.GetUID())
		if !s.owns(current) {
			desired.SetResourceVersion(current.GetResourceVersion())
		}
		if s.adopted(current) {
			annotations[v1alpha1.AnnotationAdopted] = "true"
		}
		s.leaveReplicas(ctx, object, current, desired)
	}
	desired.SetLabels(labels)
	desired.SetAnnotations(annotations)
	return desired
}

func (s *Session) write(ctx context.Context, object *Object, desired *unstructured.Unstructured) (*live.Object, error) {
	if err := s.Flush(ctx); err != nil {
		return nil, err
	}
	written, err := s.send(ctx, object, desired, nil)
	if err != nil {
		s.sighting(object.Ref).doubtful = true
		return nil, err
	}
	s.remember(object, written)
	return written, nil
}

func (s *Session) send(ctx context.Context, object *Object, desired *unstructured.Unstructured, dryRun []string) (*live.Object, error) {
	body, err := desired.MarshalJSON()
	if err != nil {
		return nil, err
	}
	options := metav1.PatchOptions{FieldManager: names.FieldManager, Force: new(true), DryRun: dryRun}
	applied, err := s.Writer.Resource(object.resource).Namespace(object.Ref.Namespace).Patch(ctx, object.Ref.Name, types.ApplyPatchType, body, options)
	if err != nil {
		return nil, err
	}
	return live.Wrap(applied), nil
}

// unmarkLeft takes off the label that an object got when its cluster left the fleet. No apply would, since none has set it.
func (s *Session) unmarkLeft(ctx context.Context, object *Object, current *live.Object) (*live.Object, error) {
	return s.patch(ctx, object, fmt.Appendf(nil, `{"metadata":{"uid":%q,"labels":{%q:null}}}`, current.GetUID(), v1alpha1.LabelLeft))
}

// merge patches the given fields of this very object.
func (s *Session) merge(ctx context.Context, object *Object, current *live.Object, fields string) (*live.Object, error) {
	return s.patch(ctx, object, fmt.Appendf(nil, `{"metadata":{"uid":%q},%s}`, current.GetUID(), fields))
}

func (s *Session) patch(ctx context.Context, object *Object, patch []byte) (*live.Object, error) {
	patched, err := s.Writer.Resource(object.resource).Namespace(object.Ref.Namespace).
		Patch(ctx, object.Ref.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: names.FieldManager})
	if err != nil {
		s.sighting(object.Ref).doubtful = true
		return nil, err
	}
	s.sighting(object.Ref).ResourceVersion = patched.GetResourceVersion()
	return live.Wrap(patched), nil
}
