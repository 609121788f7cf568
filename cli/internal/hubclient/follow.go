package hubclient

import (
	"context"
	"fmt"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/pace"
)

// settleTime is how long Follow waits after a change, so that a burst of changes causes one call of look.
const settleTime = 100 * time.Millisecond

// Follow keeps collections up to date. It calls look at the start and after changes, until look is done or fails. It
// survives a restart of the API server.
func (h *Hub) Follow(ctx context.Context, collections []*Collection, look func() (done bool, err error)) error {
	return (&follower{hub: h, collections: collections, look: look}).run(ctx)
}

// FollowObject is Follow for one object. It skips no version, and fails if the object is missing or gets deleted.
func FollowObject[T any](
	ctx context.Context, hub *Hub, id v1alpha1.ResourceID, decode func(*unstructured.Unstructured) (T, error), look func(T) (done bool, err error),
) error {
	c := &Collection{Selection: Selection(id)}
	f := follower{hub: hub, collections: []*Collection{c}, everyChange: true}
	f.look = func() (bool, error) {
		object, err := c.Only()
		if err != nil {
			return false, err
		}
		decoded, err := decode(object)
		if err != nil {
			return false, err
		}
		return look(decoded)
	}
	return f.run(ctx)
}

type follower struct {
	hub         *Hub
	collections []*Collection
	look        func() (done bool, err error)
	everyChange bool
	// lost says that the user was told that the connection is lost.
	lost bool
}

func (f *follower) run(ctx context.Context) error {
	for {
		done, err := f.listAndWatch(ctx)
		switch {
		case done:
			return err
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil && !transient(err, f.lost):
			return err
		case err != nil && !f.lost:
			f.lost = true
			f.hub.Notef("Lost the hub, and trying again: %s", kube.Explain(err))
		}
		pace.Sleep(ctx, time.Second)
	}
}

// transient reports whether a failed request is worth repeating. An API server that is starting answers Forbidden and
// NotFound until it has filled its caches.
func transient(err error, restarting bool) bool {
	return kube.Unreachable(err) || apierrors.IsServiceUnavailable(err) || apierrors.IsTooManyRequests(err) ||
		apierrors.IsInternalError(err) || apierrors.IsTimeout(err) ||
		restarting && (apierrors.IsForbidden(err) || apierrors.IsNotFound(err))
}

// change is one event of a collection's watch.
type change struct {
	of      *Collection
	object  *unstructured.Unstructured
	deleted bool
}

// listAndWatch returns when look is done, or when one of the watches ends.
func (f *follower) listAndWatch(ctx context.Context) (done bool, err error) {
	if err := f.hub.Load(ctx, f.collections...); err != nil {
		return false, err
	}
	if f.lost {
		f.lost = false
		f.hub.Notef("The hub is back.")
	}
	if done, err := f.look(); done || err != nil {
		return done, err
	}
	var forwarders sync.WaitGroup
	defer forwarders.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	changes := make(chan change)
	for _, c := range f.collections {
		if c.Forbidden {
			continue
		}
		events, err := f.hub.WatchFrom(ctx, c.Selection, c.version)
		if err != nil {
			return false, fmt.Errorf("watch %ss: %w", c.Kind, err)
		}
		forwarders.Go(func() {
			// Whatever has ended the watch, the remedy is to list again.
			defer cancel()
			_, _ = EachEvent(events, c.version, func(object *unstructured.Unstructured, deleted bool) error {
				select {
				case changes <- change{c, object, deleted}:
				case <-ctx.Done():
				}
				return ctx.Err()
			})
		})
	}
	return f.apply(ctx, changes)
}

func (f *follower) apply(ctx context.Context, changes <-chan change) (done bool, err error) {
	var settled <-chan time.Time
	for !done && err == nil {
		select {
		case <-ctx.Done():
			return false, nil
		case <-settled:
			settled = nil
			done, err = f.look()
		case c := <-changes:
			if key := client.ObjectKeyFromObject(c.object); c.deleted {
				delete(c.of.objects, key)
			} else {
				c.of.objects[key] = c.object
			}
			if f.everyChange {
				done, err = f.look()
			} else if settled == nil {
				settled = time.After(settleTime)
			}
		}
	}
	return done, err
}
