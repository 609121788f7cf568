// Package telemetry exports the fleet's Prometheus metrics. A label names a resource only while that needs attention, so the
// number of series in a healthy fleet depends only on clusters and namespaces. It only reads what the hub has cached anyway.
package telemetry

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/hub/internal/writeback"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/kube"
)

// Setup has a manager export the metrics for as long as it leads, so that a standby adds nothing to a sum.
func Setup(mgr manager.Manager) error {
	return mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		counters := newCounters(clock.RealClock{})
		handlers := map[client.Object]toolscache.ResourceEventHandler{&v1alpha1.Assignment{}: kube.OnChange(counters.assignmentChanged)}
		for _, kind := range kinds.OfResources {
			handlers[writeback.Untyped(kind)] = kube.OnChange(counters.resourceChanged)
		}
		for object, handler := range handlers {
			if _, err := kube.Watch(ctx, mgr.GetCache(), object, handler); err != nil && ctx.Err() == nil {
				return fmt.Errorf("watch the fleet for its metrics: %w", err)
			}
		}
		// Until then, a scrape would wait for the cache.
		if !mgr.GetCache().WaitForCacheSync(ctx) {
			return nil
		}
		for _, collector := range append(counters.collectors(), gauges{ctx: ctx, cache: mgr.GetCache(), moved: counters.moved}) {
			if err := metrics.Registry.Register(collector); err != nil {
				return fmt.Errorf("export the fleet's metrics: %w", err)
			}
			defer metrics.Registry.Unregister(collector)
		}
		<-ctx.Done()
		return nil
	}))
}

func textOf(object *unstructured.Unstructured, path ...string) string {
	value, _, _ := unstructured.NestedString(object.Object, path...)
	return value
}
