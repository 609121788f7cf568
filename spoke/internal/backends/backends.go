// Package backends finds out which of a spoke's Services have ready pods of their own, and what the public names of a share can
// point at.
package backends

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/pkg/kube"
)

// ManagedBy marks the EndpointSlices that the agent writes.
const ManagedBy = "nave.dev"

// Index watches the cluster's EndpointSlices, from when it is first asked.
type Index struct {
	cache   cache.Cache
	changed func(namespace, service string)

	mu       sync.Mutex
	watching bool
}

// New returns an Index that reads from a cache. It calls changed when a Service may have got its first ready endpoint, or lost its last.
func New(cache cache.Cache, changed func(namespace, service string)) *Index {
	return &Index{cache: cache, changed: changed}
}

func (x *Index) watch(ctx context.Context) error {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.watching {
		return nil
	}
	_, err := kube.Watch(ctx, x.cache, &discoveryv1.EndpointSlice{}, kube.OnChange(func(before, after *discoveryv1.EndpointSlice) {
		if slice := cmp.Or(after, before); before == nil || after == nil || slices.ContainsFunc(before.Endpoints, Ready) != slices.ContainsFunc(after.Endpoints, Ready) {
			x.changed(slice.Namespace, slice.Labels[discoveryv1.LabelServiceName])
		}
	}))
	x.watching = err == nil
	return err
}

// Of returns a Service's EndpointSlices, except those that the agent has written. They must not be changed.
func (x *Index) Of(ctx context.Context, namespace, service string) ([]discoveryv1.EndpointSlice, error) {
	var list discoveryv1.EndpointSliceList
	err := x.watch(ctx)
	if err == nil {
		err = x.cache.List(ctx, &list, client.InNamespace(namespace), client.MatchingLabels{discoveryv1.LabelServiceName: service}, client.UnsafeDisableDeepCopy)
	}
	if err != nil {
		return nil, fmt.Errorf("list the endpoints of the Service %s: %w", service, err)
	}
	return slices.DeleteFunc(list.Items, func(slice discoveryv1.EndpointSlice) bool {
		return slice.Labels[discoveryv1.LabelManagedBy] == ManagedBy
	}), nil
}

// Ready reports whether an endpoint takes new connections.
func Ready(endpoint discoveryv1.Endpoint) bool {
	return ptr.Deref(endpoint.Conditions.Ready, true)
}

// AnyReady reports whether some EndpointSlices have a ready endpoint.
func AnyReady(all []discoveryv1.EndpointSlice) bool {
	return slices.ContainsFunc(all, func(slice discoveryv1.EndpointSlice) bool { return slices.ContainsFunc(slice.Endpoints, Ready) })
}
