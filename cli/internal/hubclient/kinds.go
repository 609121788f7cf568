package hubclient

import (
	"fmt"
	"maps"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/quantity"
)

// The two of nave's kinds that are not resources.
const (
	KindSpokeCluster = "SpokeCluster"
	KindAssignment   = "Assignment"
)

// ID identifies a resource. It drops the namespace of a cluster-scoped kind.
func ID(kind, namespace, name string) v1alpha1.ResourceID {
	if kind == assignment.KindClusterBundle || kind == KindSpokeCluster {
		namespace = ""
	}
	return v1alpha1.ResourceID{Kind: kind, Namespace: namespace, Name: name}
}

// Empty returns an object that has nothing but its kind, namespace and name.
func Empty(id v1alpha1.ResourceID) *unstructured.Unstructured {
	object := kube.Untyped(v1alpha1.GroupVersion.WithKind(id.Kind))
	object.SetNamespace(id.Namespace)
	object.SetName(id.Name)
	return object
}

// Decode converts an object to its Go type. It leaves out a spec that does not fit the type, so that the user can
// still see the status, which reports that problem.
func Decode[T any](object *unstructured.Unstructured) (*T, error) {
	if typed := new(T); quantity.Convert(object.Object, typed) == nil {
		return typed, nil
	}
	typed, fields := new(T), maps.Clone(object.Object)
	delete(fields, "spec")
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(fields, typed); err != nil {
		return nil, fmt.Errorf("decode %s: %w", kube.Describe(object), err)
	}
	return typed, nil
}

// DecodeResource is Decode for an object of one of the kinds.WithRevisions.
func DecodeResource(object *unstructured.Unstructured) (kinds.Resource, error) {
	kind, err := kinds.Named(object.GetKind())
	if err != nil {
		return nil, err
	}
	r, err := kind.Decode(object)
	if r == nil {
		return nil, err
	}
	return r, nil
}

// Summarizer returns a function that decodes an object and summarizes it.
func Summarizer[T, S any](summarize func(*T) S) func(*unstructured.Unstructured) (S, error) {
	return func(object *unstructured.Unstructured) (summary S, err error) {
		typed, err := Decode[T](object)
		if err != nil {
			return summary, err
		}
		return summarize(typed), nil
	}
}
