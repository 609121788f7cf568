package dashboard

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/cli/internal/hubclient"
	"nave.dev/nave/pkg/pace"
)

// unavailable reports whether the hub has answered that it does not have a kind, or that the user may not read it.
func unavailable(err error) bool {
	return apierrors.IsForbidden(err) || apierrors.IsNotFound(err) || meta.IsNoMatchError(err)
}

// watchKind keeps one kind up to date in the model until ctx ends. Unlike an informer, it reports at once when it is
// out of date, and a forbidden kind does not hold up the others.
func (v *view) watchKind(ctx context.Context, selection hubclient.Selection) {
	// A forbidden kind is retried: the user may be granted access later, and a starting API server refuses everybody.
	var refusals pace.Backoff
	for pause := time.Duration(0); pace.Sleep(ctx, pause); {
		err := v.listAndWatch(ctx, selection)
		if err != nil && ctx.Err() == nil {
			v.model.fail(selection.Kind, err)
		}
		pause = time.Second
		if unavailable(err) {
			pause += refusals.Next()
		} else {
			refusals.Reset()
		}
	}
}

// listAndWatch returns nil when the watch's resourceVersion has expired, so that a new list is needed.
func (v *view) listAndWatch(ctx context.Context, selection hubclient.Selection) error {
	items := map[client.ObjectKey]item{}
	version, err := v.hub.ListEach(ctx, selection, func(object *unstructured.Unstructured) (err error) {
		items[client.ObjectKeyFromObject(object)], err = itemOf(object)
		return err
	})
	if err != nil {
		return err
	}
	for {
		events, err := v.hub.WatchFrom(ctx, selection, version)
		if err == nil {
			// The list is shown only now, because a user who may list but not watch would see it go out of date.
			if items != nil {
				v.model.replace(selection.Kind, items)
				items = nil
			}
			version, err = hubclient.EachEvent(events, version, v.applyEvent)
		}
		switch {
		case apierrors.IsResourceExpired(err) || apierrors.IsGone(err):
			return nil
		case err != nil:
			return err
		case !pace.Sleep(ctx, updateInterval):
			return ctx.Err()
		}
	}
}

func (v *view) applyEvent(object *unstructured.Unstructured, deleted bool) (err error) {
	var next item
	if !deleted {
		next, err = itemOf(object)
	}
	if err == nil {
		v.model.put(object.GetKind(), client.ObjectKeyFromObject(object), next)
	}
	return err
}
