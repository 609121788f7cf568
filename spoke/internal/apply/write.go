package apply

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/catalog"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/text"
	"nave.dev/nave/spoke/internal/health"
	"nave.dev/nave/spoke/internal/live"
	"nave.dev/nave/spoke/internal/tenant"
)

// errExists comes from create, together with the object that is in the way.
var errExists = errors.New("exists already")

func (s *Syncer) create(ctx context.Context, object *Object) (*live.Object, error) {
	created, err := s.write(ctx, object, nil)
	if s.Owner.Namespace == "" && kube.LacksNamespace(err) {
		err = client.IgnoreAlreadyExists(s.Client.Create(ctx, tenant.Implied(object.Ref.Namespace)))
		if err == nil {
			created, err = s.write(ctx, object, nil)
		}
	}
	if !apierrors.IsConflict(err) && !apierrors.IsAlreadyExists(err) {
		return created, err
	}
	if existing, fetchErr := s.fetch(ctx, object.Ref, object.resource); existing != nil && fetchErr == nil {
		return existing, errExists
	}
	return nil, err
}

func (s *Syncer) update(ctx context.Context, object *Object, current *live.Object) (*live.Object, error) {
	updated, err := s.prepare(ctx, object, current)
	for _, step := range []func(context.Context, *Object, *live.Object) (*live.Object, error){s.unstop, s.restartDespiteIgnore, s.write} {
		if err == nil {
			updated, err = step(ctx, object, updated)
		}
	}
	if !changesImmutable(err) {
		return updated, err
	}
	recreates := object.GetAnnotations()[v1alpha1.AnnotationRecreate] == "true" || standsIn(current)
	if !recreates || s.adopted(current) || catalog.Kept(current.Unstructured) {
		return nil, s.immutable(object, current, err)
	}
	if err := s.replace(ctx, object, current); err != nil {
		return nil, err
	}
	created, err := s.create(ctx, object)
	if errors.Is(err, errExists) {
		return nil, &verdictError{health.Progressing("is being deleted, and will be created again")}
	}
	return created, err
}

// prepare makes the changes to metadata that an apply cannot make.
func (s *Syncer) prepare(ctx context.Context, object *Object, current *live.Object) (*live.Object, error) {
	switch {
	case s.foreign(current) && current.Annotation(tenant.AnnotationImplied) == "":
		return s.takeFields(ctx, object, current)
	case current.GetLabels()[v1alpha1.LabelLeft] != "":
		// The object got that label when its cluster left the fleet.
		return s.patch(ctx, object, fmt.Appendf(nil, `{"metadata":{"uid":%q,"labels":{%q:null}}}`, current.GetUID(), v1alpha1.LabelLeft))
	}
	return current, nil
}

// takeFields makes nave the field manager of what the manifest states, in place of kubectl or Helm. It changes no content, and
// does nothing if the API server would then refuse the manifest.
func (s *Syncer) takeFields(ctx context.Context, object *Object, current *live.Object) (*live.Object, error) {
	rehearsal, err := s.send(ctx, object, current, dryRun)
	if err != nil {
		return nil, err
	}
	current = rehearsal.before
	if len(current.Managers) == 0 {
		// Only managedFields tell which lists have keys. Any apply makes the API server list all fields under one manager.
		bare := kube.Untyped(object.GroupVersionKind())
		bare.SetName(object.Ref.Name)
		listed, err := s.request(object, dryRun).apply(ctx, bare, current.GetUID(), current.GetResourceVersion())
		if err != nil {
			return nil, err
		}
		current = &live.Object{Unstructured: current.Unstructured, Managers: listed.Managers}
	}
	patch, err := json.Marshal(map[string]map[string]any{"metadata": {
		"resourceVersion": current.GetResourceVersion(),
		"managedFields":   s.change(ctx, object, current).Plan().Adoption(),
		// kubectl's copy of the manifest would soon be wrong, and that of a Secret holds its values.
		"annotations": map[string]*string{corev1.LastAppliedConfigAnnotation: nil},
	}})
	if err != nil {
		return nil, err
	}
	return s.patch(ctx, object, patch)
}

// replace deletes an object so that it can be created anew, but only if a dry run shows that the new content would be accepted.
func (s *Syncer) replace(ctx context.Context, object *Object, current *live.Object) error {
	if err := s.creatable(ctx, object); err != nil {
		return err
	}
	if known := s.Memory.entries[object.Ref]; known.Applied != "" {
		known.Applied, s.Memory.dirty = "", true
	}
	s.memoryOf(object.Ref).content = ""
	if err := s.Flush(ctx); err != nil {
		return err
	}
	if isService(current) {
		s.Imports.Yield(client.ObjectKeyFromObject(current))
	}
	return s.delete(ctx, object.resource, current)
}

// creatable fails unless the API server would create an object from the manifest if none existed.
func (s *Syncer) creatable(ctx context.Context, object *Object) error {
	_, err := s.request(object, dryRun).post(ctx, s.marks(object, false).On(object.Object))
	// A quota counts the old object as well, and has room again once that is gone.
	if apierrors.IsAlreadyExists(err) || overQuota(err) {
		return nil
	}
	return err
}

// write makes the current object match its manifest. If current is nil, it creates the object.
func (s *Syncer) write(ctx context.Context, object *Object, current *live.Object) (*live.Object, error) {
	if err := s.Flush(ctx); err != nil {
		return nil, err
	}
	written, err := s.send(ctx, object, current, nil)
	if err != nil {
		s.doubt(object.Ref)
		return nil, err
	}
	// A repair has its own event.
	if len(written.cleared) > 0 && written.before.Annotation(v1alpha1.AnnotationHash) != object.content {
		s.tellOfDrift(ctx, current.Unstructured, fmt.Sprintf("%s had %s in the way of its manifest; removed", object.Ref, text.List(written.cleared, 5)))
	}
	s.remember(ctx, object, written.after)
	return written.after, nil
}

func (s *Syncer) patch(ctx context.Context, object *Object, patch []byte) (*live.Object, error) {
	if err := s.storeOrder(ctx); err != nil {
		return nil, err
	}
	patched, err := wrap(s.Writer.Objects(object.resource, object.Ref.Namespace).
		Patch(ctx, object.Ref.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: names.FieldManager}))
	if err != nil {
		s.doubt(object.Ref)
		return nil, err
	}
	s.Memory.written.Put(object.Ref, patched)
	return patched, nil
}

// patchTo writes the changes that were made to a copy of the current object, if there are any, and if the object is still the same.
func (s *Syncer) patchTo(ctx context.Context, object *Object, current *live.Object, changed *unstructured.Unstructured) (*live.Object, error) {
	if reflect.DeepEqual(current.Object, changed.Object) {
		return current, nil
	}
	patch, err := client.MergeFromWithOptions(current.Unstructured, client.MergeFromWithOptimisticLock{}).Data(changed)
	if err != nil {
		return nil, err
	}
	return s.patch(ctx, object, patch)
}
