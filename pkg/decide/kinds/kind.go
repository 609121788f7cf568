// Package kinds holds what dispatch has to know about each kind that it places: its demand, its rendering for a
// cluster, and the fold of its reports. Everything here is pure.
package kinds

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/quantity"
)

// Kind is one kind that nave places.
type Kind struct {
	Name       string
	Namespaced bool
	// New returns an empty resource of this kind.
	New func() Resource
}

// All returns every kind that has revisions and a share on each of many clusters. A Session has neither.
func All() []Kind {
	return []Kind{
		{Name: assignment.KindApp, Namespaced: true, New: func() Resource { return app{&v1alpha1.App{}} }},
		{Name: assignment.KindBundle, Namespaced: true, New: func() Resource { return bundleOf(&v1alpha1.Bundle{}) }},
		{Name: assignment.KindClusterBundle, New: func() Resource { return clusterBundleOf(&v1alpha1.ClusterBundle{}) }},
		{Name: assignment.KindWorkerPool, Namespaced: true, New: func() Resource { return pool{&v1alpha1.WorkerPool{}} }},
		{Name: assignment.KindMonitor, Namespaced: true, New: func() Resource { return monitor{&v1alpha1.Monitor{}} }},
	}
}

// The names of the kinds of resource.
var (
	// WithRevisions has the names of All. Their resources decode to a Resource.
	WithRevisions = namesOf(All())
	// Assigned has the kinds that the hub writes Assignments for.
	Assigned = slices.Concat(WithRevisions, []string{assignment.KindSession, assignment.KindWorkflowRun})
	// OfResources has every kind.
	OfResources = slices.Concat(WithRevisions, []string{assignment.KindSession, assignment.KindWorkflow, assignment.KindWorkflowRun})
)

func namesOf(kinds []Kind) (names []string) {
	for _, kind := range kinds {
		names = append(names, kind.Name)
	}
	return names
}

// Named finds one of All by its name, in any case.
func Named(name string) (Kind, error) {
	i := slices.IndexFunc(WithRevisions, func(known string) bool { return strings.EqualFold(known, name) })
	if i < 0 {
		return Kind{}, fmt.Errorf("unknown kind %q: use one of %s", name, strings.Join(WithRevisions, ", "))
	}
	return All()[i], nil
}

// GroupVersionKind returns the kind's full name.
func (k Kind) GroupVersionKind() schema.GroupVersionKind {
	return v1alpha1.GroupVersion.WithKind(k.Name)
}

// Plural returns the kind's name in the API's paths.
func (k Kind) Plural() string {
	return strings.ToLower(k.Name) + "s"
}

// Decode reads a resource. If its spec passed the schema and still does not fit Go's types, Decode returns the
// resource without a spec together with a Problem, so that the cause can be written to its status.
func (k Kind) Decode(object *unstructured.Unstructured) (Resource, error) {
	resource := k.New()
	specErr := quantity.Convert(object.Object, resource.Object())
	if specErr == nil {
		return resource, nil
	}
	bare := object.DeepCopy()
	delete(bare.Object, "spec")
	if policy, found, _ := unstructured.NestedString(object.Object, "spec", "deletionPolicy"); found {
		bare.Object["spec"] = map[string]any{"deletionPolicy": policy}
	}
	resource = k.New()
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(bare.Object, resource.Object()); err != nil {
		return nil, fmt.Errorf("decode %s %s: %w", k.Name, object.GetName(), err)
	}
	return resource, problemf(ReasonInvalidSpec, "spec cannot be read: %v", specErr)
}
