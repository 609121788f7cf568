// Package dryrun asks an API server what `kubectl apply` would store, and stores nothing.
package dryrun

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/internal/manifest"
	"nave.dev/nave/internal/parcel"
	"nave.dev/nave/internal/wire"
)

// Applier applies objects in a dry run.
type Applier struct {
	Hub client.Client
	// Namespace is for objects that name none. With Insist, they may name no other.
	Namespace string
	Insist    bool
}

// Applied is an object as it is, and as it would be.
type Applied struct {
	// Before is nil for an object that would be created.
	Before, After *unstructured.Unstructured
}

// ApplyAll reports every object that the server refuses.
func (a Applier) ApplyAll(ctx context.Context, objects []manifest.Object) ([]Applied, error) {
	var all []Applied
	var problems manifest.Problems
	origins := map[wire.Ref]string{}
	for _, object := range objects {
		applied, err := a.apply(ctx, object.Unstructured)
		ref := wire.RefOf(object.Unstructured)
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case err != nil:
			problems.Add(fmt.Errorf("%s: %w", object.Describe(), reword(err, object.Unstructured)))
		case origins[ref] != "":
			problems.Add(object.Errorf("it is also in %s", origins[ref]))
		}
		all, origins[ref] = append(all, applied), object.Origin
	}
	return all, problems.Err()
}

func (a Applier) apply(ctx context.Context, object *unstructured.Unstructured) (Applied, error) {
	if err := a.settleNamespace(object); err != nil {
		return Applied{}, err
	}
	hub := client.WithFieldValidation(client.NewDryRunClient(a.Hub), metav1.FieldValidationStrict)
	applied := Applied{Before: &unstructured.Unstructured{}, After: object.DeepCopy()}
	applied.Before.SetGroupVersionKind(object.GroupVersionKind())
	switch err := hub.Get(ctx, client.ObjectKeyFromObject(object), applied.Before); {
	case apierrors.IsNotFound(err):
		return Applied{After: applied.After}, hub.Create(ctx, applied.After)
	case err != nil:
		return Applied{}, err
	}
	if manager := applyManager(applied.Before); manager != "" {
		document, err := object.MarshalJSON()
		if err != nil {
			return Applied{}, err
		}
		patch := client.RawPatch(types.ApplyPatchType, document)
		return applied, hub.Patch(ctx, applied.After, patch, client.FieldOwner(manager), client.ForceOwnership)
	}
	patch, err := threeWayPatch(applied.Before, object)
	if err != nil {
		return Applied{}, err
	}
	return applied, hub.Patch(ctx, applied.After, patch)
}

func (a Applier) settleNamespace(object *unstructured.Unstructured) error {
	switch namespaced, err := a.Hub.IsObjectNamespaced(object); {
	case err != nil:
		return err
	case !namespaced:
		object.SetNamespace("")
	case object.GetNamespace() == "":
		object.SetNamespace(a.Namespace)
	case a.Insist && object.GetNamespace() != a.Namespace:
		return fmt.Errorf("its namespace is %s, and -n says %s", object.GetNamespace(), a.Namespace)
	}
	return nil
}

// reword keeps an object's content out of an error: the server quotes all of it when it cannot decode a patch.
func reword(err error, object *unstructured.Unstructured) error {
	refusal, is := errors.AsType[*apierrors.StatusError](err)
	if !is {
		return err
	}
	status := refusal.ErrStatus
	const strict = "strict decoding error: "
	if at := strings.LastIndex(status.Message, strict); at >= 0 {
		return errors.New(status.Message[at+len(strict):])
	}
	switch {
	case apierrors.IsNotFound(err) && status.Details != nil && status.Details.Kind == "namespaces":
		return fmt.Errorf("the namespace %s has to exist before the hub can check what goes into it", object.GetNamespace())
	case !parcel.Confidential(object) || apierrors.IsForbidden(err) || apierrors.IsConflict(err):
		return err
	}
	return errors.New("the hub refuses it, in words that may quote its values; `kubectl apply --dry-run=server` shows them")
}

// Fields names the parts of an object that would change, as in spec.placement.
func (a Applied) Fields() []string {
	if a.Before == nil {
		return nil
	}
	before, after := authored(a.Before), authored(a.After)
	all := maps.Clone(before)
	maps.Copy(all, after)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(field string) bool {
		return equality.Semantic.DeepEqual(before[field], after[field])
	})
}

// Changes reports whether the object would be created or changed.
func (a Applied) Changes() bool {
	return a.Before == nil || len(a.Fields()) > 0
}

// authored returns what a file can set, by field.
func authored(object *unstructured.Unstructured) map[string]any {
	annotations := object.GetAnnotations()
	delete(annotations, corev1.LastAppliedConfigAnnotation)
	fields := map[string]any{"metadata.labels": object.GetLabels(), "metadata.annotations": annotations}
	for name, value := range object.Object {
		switch spec, isMap := value.(map[string]any); {
		case name == "metadata" || name == "status":
		case name == "spec" && isMap:
			for field, value := range spec {
				fields["spec."+field] = value
			}
		default:
			fields[name] = value
		}
	}
	return fields
}
