package kube

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
)

// NeverStored is a resource version that no object has. An apply that carries it creates a missing object and is refused for
// an existing one. So nave cannot overwrite an object that somebody creates between nave's read and its write.
const NeverStored = "1"

// Manifest returns a copy of an object as one would write it by hand: with its kind, and without status.
func Manifest(object client.Object) (*unstructured.Unstructured, error) {
	kind, err := apiutil.GVKForObject(object, Scheme)
	if err != nil {
		return nil, err
	}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object.DeepCopyObject())
	if err != nil {
		return nil, err
	}
	delete(content, "status")
	manifest := &unstructured.Unstructured{Object: content}
	manifest.SetGroupVersionKind(kind)
	return manifest, nil
}

// Apply writes the object's fields by server-side apply, and takes them from any other field manager.
func Apply(ctx context.Context, c client.Writer, object client.Object, manager string) error {
	manifest, err := Manifest(object)
	if err != nil {
		return err
	}
	err = c.Apply(ctx, client.ApplyConfigurationFromUnstructured(manifest), client.FieldOwner(manager), client.ForceOwnership)
	if err != nil {
		return fmt.Errorf("apply %s: %w", Describe(object), err)
	}
	return nil
}

// Delete deletes an object, unless it is gone already.
func Delete(ctx context.Context, c client.Writer, object client.Object, options ...client.DeleteOption) error {
	if err := client.IgnoreNotFound(c.Delete(ctx, object, options...)); err != nil {
		return fmt.Errorf("delete %s: %w", Describe(object), err)
	}
	return nil
}

// Describe names an object, as in "Secret nave-system/nave-enrolment".
func Describe(object client.Object) string {
	name := object.GetName()
	if namespace := object.GetNamespace(); namespace != "" {
		name = namespace + "/" + name
	}
	kind, err := apiutil.GVKForObject(object, Scheme)
	if err != nil {
		return name
	}
	return kind.Kind + " " + name
}
