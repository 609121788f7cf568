package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/decide/kinds"
)

const (
	kindSpokeCluster = "SpokeCluster"
	kindAssignment   = "Assignment"
)

// collection is a copy of some of the hub's objects of one of nave's kinds.
type collection struct {
	kind string
	// An empty namespace or name takes all.
	namespace, name string
	// optional makes a refusal set forbidden, and be no error.
	optional, forbidden bool

	objects map[client.ObjectKey]*unstructured.Unstructured
	version string
}

// resourceCollections returns a collection for each kind that nave places.
func resourceCollections(namespace string) []*collection {
	var all []*collection
	for _, kind := range kinds.All() {
		c := &collection{kind: kind.Name}
		if kind.Namespaced {
			c.namespace = namespace
		}
		all = append(all, c)
	}
	return all
}

func (c *collection) request(version string) (*unstructured.UnstructuredList, []client.ListOption) {
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(c.kind + "List"))
	options := []client.ListOption{client.InNamespace(c.namespace), &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: version}}}
	if c.name != "" {
		options = append(options, client.MatchingFields{"metadata.name": c.name})
	}
	return list, options
}

func (c *collection) load(ctx context.Context, hub client.Reader) error {
	list, options := c.request("")
	err := hub.List(ctx, list, options...)
	// What could be read before is refused only by an API server that is still starting.
	if c.forbidden = c.optional && c.objects == nil && apierrors.IsForbidden(err); c.forbidden {
		return nil
	} else if err != nil {
		return fmt.Errorf("list %ss: %w", c.kind, err)
	}
	c.objects, c.version = map[client.ObjectKey]*unstructured.Unstructured{}, list.GetResourceVersion()
	for i := range list.Items {
		c.objects[client.ObjectKeyFromObject(&list.Items[i])] = &list.Items[i]
	}
	return nil
}

func loadAll(ctx context.Context, hub client.Reader, collections []*collection) error {
	for _, c := range collections {
		if err := c.load(ctx, hub); err != nil {
			return err
		}
	}
	return nil
}

func (c *collection) sorted() []*unstructured.Unstructured {
	return slices.SortedFunc(maps.Values(c.objects), func(a, b *unstructured.Unstructured) int {
		return cmp.Or(cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetName(), b.GetName()))
	})
}

// typed returns a collection's objects in the order of their names.
func typed[T any](c *collection) ([]T, error) {
	all := make([]T, len(c.objects))
	for i, object := range c.sorted() {
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &all[i]); err != nil {
			return nil, fmt.Errorf("decode %s %s: %w", c.kind, object.GetName(), err)
		}
	}
	return all, nil
}

// only returns what a collection of one name holds.
func only[T any](one *collection) (*T, error) {
	all, err := typed[T](one)
	if err != nil {
		return nil, err
	}
	if len(all) == 0 {
		return nil, noSuchResource(v1alpha1.ResourceID{Kind: one.kind, Namespace: one.namespace, Name: one.name})
	}
	return &all[0], nil
}

// resourcesIn accepts a spec that cannot be read, since the status then says so.
func resourcesIn(collections ...*collection) ([]kinds.Resource, error) {
	var all []kinds.Resource
	for _, c := range collections {
		kind, err := kinds.Named(c.kind)
		if err != nil {
			return nil, err
		}
		for _, object := range c.sorted() {
			resource, err := kind.Decode(object)
			if resource == nil {
				return nil, err
			}
			all = append(all, resource)
		}
	}
	return all, nil
}
