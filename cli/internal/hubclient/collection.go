package hubclient

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/cli/internal/overview"
	"nave.dev/nave/pkg/kube"
)

// pageSize is the most objects in one answer to a list request.
const pageSize = 500

// Selection picks objects of one of nave's kinds. An empty Namespace or Name matches all.
type Selection v1alpha1.ResourceID

func (s Selection) request(raw metav1.ListOptions) (*unstructured.UnstructuredList, *client.ListOptions) {
	list := kube.UntypedList(v1alpha1.GroupVersion.WithKind(s.Kind))
	options := &client.ListOptions{Namespace: s.Namespace, Limit: raw.Limit, Continue: raw.Continue, Raw: &raw}
	if s.Name != "" {
		client.MatchingFields{"metadata.name": s.Name}.ApplyToList(options)
	}
	return list, options
}

// ListEach calls each for every selected object, a page at a time. It returns the resourceVersion to watch from.
func (h *Hub) ListEach(ctx context.Context, s Selection, each func(*unstructured.Unstructured) error) (version string, err error) {
	for next := ""; ; {
		list, options := s.request(metav1.ListOptions{Limit: pageSize, Continue: next})
		if err := h.List(ctx, list, options); err != nil {
			return "", err
		}
		for i := range list.Items {
			if err := each(&list.Items[i]); err != nil {
				return "", err
			}
		}
		next = list.GetContinue()
		if next == "" {
			return list.GetResourceVersion(), nil
		}
	}
}

// WatchFrom watches the selected objects from a resourceVersion on.
func (h *Hub) WatchFrom(ctx context.Context, s Selection, version string) (watch.Interface, error) {
	list, options := s.request(metav1.ListOptions{ResourceVersion: version, AllowWatchBookmarks: true})
	return h.Watch(ctx, list, options)
}

// EachEvent calls each for every change that a watch reports, and returns the resourceVersion at which the watch ended.
func EachEvent(events watch.Interface, version string, each func(object *unstructured.Unstructured, deleted bool) error) (string, error) {
	defer events.Stop()
	for event := range events.ResultChan() {
		object, isObject := event.Object.(*unstructured.Unstructured)
		if !isObject || event.Type == watch.Error {
			return "", apierrors.FromObject(event.Object)
		}
		version = object.GetResourceVersion()
		if event.Type == watch.Bookmark {
			continue
		}
		if err := each(object, event.Type == watch.Deleted); err != nil {
			return "", err
		}
	}
	return version, nil
}

// Collection is a local copy of selected objects. Hub.Load fills it, and Hub.Follow keeps it up to date.
type Collection struct {
	Selection
	// If the user may not list an Optional collection, Load sets Forbidden and does not fail.
	Optional, Forbidden bool

	objects map[client.ObjectKey]*unstructured.Unstructured
	version string
	// existed says that Only has found the object before.
	existed bool
}

// Collect returns an empty collection for the objects of a kind in a namespace, or in all namespaces for "".
func Collect(kind, namespace string) *Collection {
	return &Collection{Selection: Selection(ID(kind, namespace, ""))}
}

// CollectAll is Collect for several kinds.
func CollectAll(kinds []string, namespace string) (all []*Collection) {
	for _, kind := range kinds {
		all = append(all, Collect(kind, namespace))
	}
	return all
}

// Load lists the collections one after another.
func (h *Hub) Load(ctx context.Context, collections ...*Collection) error {
	for _, c := range collections {
		objects := map[client.ObjectKey]*unstructured.Unstructured{}
		version, err := h.ListEach(ctx, c.Selection, func(object *unstructured.Unstructured) error {
			objects[client.ObjectKeyFromObject(object)] = object
			return nil
		})
		// If an earlier list succeeded, a refusal comes from an API server that is still starting, and has to be retried.
		c.Forbidden = c.Optional && c.objects == nil && apierrors.IsForbidden(err)
		if err == nil {
			c.objects, c.version = objects, version
		} else if !c.Forbidden {
			return fmt.Errorf("list %ss: %w", c.Kind, err)
		}
	}
	return nil
}

// Get returns nil if the collection has no such object.
func (c *Collection) Get(namespace, name string) *unstructured.Unstructured {
	return c.objects[client.ObjectKey{Namespace: namespace, Name: name}]
}

// Only returns the object of a collection that selects one name.
func (c *Collection) Only() (*unstructured.Unstructured, error) {
	switch object := c.Get(c.Namespace, c.Name); {
	case object != nil:
		c.existed = true
		return object, nil
	case c.existed:
		return nil, fmt.Errorf("%s was deleted", overview.Reference(v1alpha1.ResourceID(c.Selection)))
	}
	return nil, NoSuchResource(v1alpha1.ResourceID(c.Selection))
}

// Objects returns the objects of each collection in turn, sorted by namespace and name.
func Objects(collections ...*Collection) (all []*unstructured.Unstructured) {
	for _, c := range collections {
		all = append(all, slices.SortedFunc(maps.Values(c.objects), func(a, b *unstructured.Unstructured) int {
			return cmp.Or(cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetName(), b.GetName()))
		})...)
	}
	return all
}

// Map converts each of the collections' Objects. The result is never nil, so it is a list in JSON.
func Map[T any](convert func(*unstructured.Unstructured) (T, error), collections ...*Collection) ([]T, error) {
	all := []T{}
	for _, object := range Objects(collections...) {
		converted, err := convert(object)
		if err != nil {
			return nil, err
		}
		all = append(all, converted)
	}
	return all, nil
}
