package dashboard

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/pace"
)

// pageSize bounds how many whole objects are in memory at once.
const pageSize = 500

// feed lists and watches one kind into a model. Unlike an informer it says at once when it is not up to date, and a
// kind that is refused holds no other back.
type feed struct {
	hub             client.WithWatch
	kind, namespace string
	model           *model
}

// withheld reports whether the hub has answered that it will not show a kind.
func withheld(err error) bool {
	return apierrors.IsForbidden(err) || apierrors.IsNotFound(err) || meta.IsNoMatchError(err)
}

func (f feed) run(ctx context.Context) {
	// A right may be granted later, and an API server that is starting refuses everybody for a moment.
	var refusals pace.Backoff
	for pause := time.Duration(0); pace.Sleep(ctx, pause); {
		err := f.follow(ctx)
		if err != nil && ctx.Err() == nil {
			f.model.fail(f.kind, err)
		}
		if pause = time.Second; withheld(err) {
			pause += refusals.Next()
		} else {
			refusals.Reset()
		}
	}
}

func (f feed) blank() *unstructured.UnstructuredList {
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(f.kind + "List"))
	return list
}

// follow returns nil when the watch has fallen too far behind, and a fresh list is due.
func (f feed) follow(ctx context.Context) error {
	items, version, err := f.list(ctx)
	if err != nil {
		return err
	}
	for {
		from := &client.ListOptions{Namespace: f.namespace, Raw: &metav1.ListOptions{ResourceVersion: version, AllowWatchBookmarks: true}}
		events, err := f.hub.Watch(ctx, f.blank(), from)
		if err == nil {
			if items != nil {
				f.model.replace(f.kind, items)
				items = nil
			}
			version, err = f.absorb(events, version)
		}
		switch {
		case apierrors.IsResourceExpired(err) || apierrors.IsGone(err):
			return nil
		case err != nil:
			return err
		case !pace.Sleep(ctx, coalescing):
			return ctx.Err()
		}
	}
}

func (f feed) list(ctx context.Context) (items map[client.ObjectKey]item, version string, err error) {
	items = map[client.ObjectKey]item{}
	for next := ""; ; {
		page := f.blank()
		if err := f.hub.List(ctx, page, client.InNamespace(f.namespace), client.Limit(pageSize), client.Continue(next)); err != nil {
			return nil, "", err
		}
		for i := range page.Items {
			if items[client.ObjectKeyFromObject(&page.Items[i])], err = digest(f.kind, &page.Items[i]); err != nil {
				return nil, "", err
			}
		}
		if next = page.GetContinue(); next == "" {
			return items, page.GetResourceVersion(), nil
		}
	}
}

// absorb returns the version at which the watch has ended.
func (f feed) absorb(events watch.Interface, version string) (string, error) {
	defer events.Stop()
	for event := range events.ResultChan() {
		object, is := event.Object.(*unstructured.Unstructured)
		if !is || event.Type == watch.Error {
			return "", apierrors.FromObject(event.Object)
		}
		switch version = object.GetResourceVersion(); event.Type {
		case watch.Bookmark:
		case watch.Deleted:
			f.model.put(f.kind, client.ObjectKeyFromObject(object), nil)
		default:
			digested, err := digest(f.kind, object)
			if err != nil {
				return "", err
			}
			f.model.put(f.kind, client.ObjectKeyFromObject(object), digested)
		}
	}
	return version, nil
}
