package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/internal/kube"
	"nave.dev/nave/internal/retry"
)

// settleTime gathers a burst of changes into one look.
const settleTime = 100 * time.Millisecond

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

// observer keeps collections up to date. It outlasts a restart of the API server.
type observer struct {
	hub         client.WithWatch
	collections []*collection
	// look is called at the start and after changes, until it is done or fails.
	look func() (done bool, err error)
	// warn is told when the hub is lost, and when it is back.
	warn func(format string, args ...any)
	// eager looks after each change at once.
	eager bool

	lost bool
}

func (o *observer) run(ctx context.Context) error {
	for {
		done, err := o.watchOnce(ctx)
		switch {
		case done:
			return err
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil && !passingFault(err, o.lost):
			return err
		case err != nil && !o.lost:
			o.lost = true
			o.warn("Lost the hub, and trying again: %s", kube.Explain(err))
		}
		retry.Sleep(ctx, time.Second)
	}
}

// change is an event of a collection's watch. One with no object says that the watch is over.
type change struct {
	of *collection
	watch.Event
}

func (o *observer) watchOnce(ctx context.Context) (done bool, err error) {
	if err := loadAll(ctx, o.hub, o.collections); err != nil {
		return false, err
	}
	if o.lost {
		o.lost = false
		o.warn("The hub is back.")
	}
	if done, err := o.look(); done || err != nil {
		return done, err
	}
	var forwarders sync.WaitGroup
	defer forwarders.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	changes := make(chan change)
	for _, c := range o.collections {
		if c.forbidden {
			continue
		}
		list, options := c.request(c.version)
		events, err := o.hub.Watch(ctx, list, options...)
		if err != nil {
			return false, fmt.Errorf("watch %ss: %w", c.kind, err)
		}
		forwarders.Go(func() { forward(ctx, c, events, changes) })
	}
	return o.absorb(ctx, changes)
}

func forward(ctx context.Context, c *collection, events watch.Interface, changes chan<- change) {
	defer events.Stop()
	for open := true; open; {
		var event watch.Event
		event, open = <-events.ResultChan()
		select {
		case changes <- change{c, event}:
		case <-ctx.Done():
			return
		}
	}
}

func (o *observer) absorb(ctx context.Context, changes <-chan change) (done bool, err error) {
	var settled <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return false, nil
		case <-settled:
			settled = nil
			if done, err := o.look(); done || err != nil {
				return done, err
			}
		case c := <-changes:
			object, is := c.Object.(*unstructured.Unstructured)
			switch {
			case !is || c.Type == watch.Error:
				return false, nil
			case c.Type == watch.Deleted:
				delete(c.of.objects, client.ObjectKeyFromObject(object))
			default:
				c.of.objects[client.ObjectKeyFromObject(object)] = object
			}
			if o.eager {
				if done, err := o.look(); done || err != nil {
					return done, err
				}
			} else if settled == nil {
				settled = time.After(settleTime)
			}
		}
	}
}
