package cli

import (
	"context"
	"fmt"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/cli/internal/page"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/pace"
)

// settleTime gathers a burst of changes into one look.
const settleTime = 100 * time.Millisecond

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

// warnBelow returns an observer's warn for a command that draws on a screen.
func warnBelow(screen *page.Screen, env *environment) func(format string, args ...any) {
	return func(format string, args ...any) {
		screen.Keep()
		env.notef(format, args...)
	}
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
		pace.Sleep(ctx, time.Second)
	}
}

// passingFault reports whether a request may succeed if it is repeated. An API server that is starting refuses
// callers, and knows no custom resources, until it has filled its caches.
func passingFault(err error, restarting bool) bool {
	return kube.Unreachable(err) || apierrors.IsServiceUnavailable(err) || apierrors.IsTooManyRequests(err) ||
		apierrors.IsInternalError(err) || apierrors.IsTimeout(err) ||
		restarting && (apierrors.IsForbidden(err) || apierrors.IsNotFound(err))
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
