package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/hack/testbed"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/pace"
)

// follow calls seen with each change to a kind's objects from now on, until that returns true. started is called once
// no change can be missed.
func follow(
	ctx context.Context, cluster client.WithWatch, list client.ObjectList, namespace string, started func(), seen func(watch.EventType, client.Object) bool,
) error {
	if err := cluster.List(ctx, list, client.InNamespace(namespace), client.Limit(1)); err != nil {
		return err
	}
	started()
	for version := list.GetResourceVersion(); ctx.Err() == nil; pace.Sleep(ctx, 10*time.Millisecond) {
		// Without bookmarks, a quiet watch would have fallen too far behind when it is next opened.
		options := &metav1.ListOptions{ResourceVersion: version, AllowWatchBookmarks: true}
		events, err := cluster.Watch(ctx, list, client.InNamespace(namespace), &client.ListOptions{Raw: options})
		if err != nil {
			return err
		}
		for event := range events.ResultChan() {
			object, is := event.Object.(client.Object)
			if !is {
				events.Stop()
				return errors.Join(ctx.Err(), fmt.Errorf("a watch has failed: %v", event.Object))
			}
			version = object.GetResourceVersion()
			if event.Type != watch.Bookmark && seen(event.Type, object) {
				events.Stop()
				return nil
			}
		}
	}
	return ctx.Err()
}

// change is what a user does to a workload.
type change struct {
	name string
	make func(ctx context.Context, cluster client.Client, k kind, object client.Object) error
	// done tells from a watch's event that the change has had its whole effect.
	done func(watch.EventType, client.Object) bool
}

var (
	creation = change{"create", func(ctx context.Context, cluster client.Client, _ kind, object client.Object) error {
		return cluster.Create(ctx, object)
	}, readyAt(1)}
	update = change{"update", func(ctx context.Context, cluster client.Client, k kind, object client.Object) error {
		return cluster.Patch(ctx, object, kube.JSONPatch(kube.Set(k.image, "web:2")))
	}, readyAt(2)}
	deletion = change{"delete", func(ctx context.Context, cluster client.Client, _ kind, object client.Object) error {
		return cluster.Delete(ctx, object)
	}, func(event watch.EventType, _ client.Object) bool { return event == watch.Deleted }}
)

func readyAt(generation int64) func(watch.EventType, client.Object) bool {
	return func(_ watch.EventType, object client.Object) bool {
		if d, direct := object.(*appsv1.Deployment); direct {
			return d.Status.ObservedGeneration == generation && d.Status.ReadyReplicas > 0
		}
		resource, _ := object.(*unstructured.Unstructured)
		conditions, _, _ := unstructured.NestedSlice(resource.Object, "status", "conditions")
		for _, condition := range conditions {
			if fields, _ := condition.(map[string]any); fields["type"] == v1alpha1.ConditionReady {
				return fields["status"] == string(metav1.ConditionTrue) && fields["observedGeneration"] == generation
			}
		}
		return false
	}
}

// timeOn makes a change to count objects on one cluster, and returns how long it took until it was done for each.
func timeOn(ctx context.Context, cluster client.WithWatch, c change, k kind, count int, object func(i int) client.Object) (time.Duration, error) {
	objects, waiting := make([]client.Object, count), map[string]bool{}
	for i := range objects {
		objects[i] = object(i)
		waiting[objects[i].GetName()] = true
	}
	var list client.ObjectList = kube.UntypedList(v1alpha1.GroupVersion.WithKind(k.name))
	if k.name == plain.name {
		list = &appsv1.DeploymentList{}
	}
	var began time.Time
	group, ctx := errgroup.WithContext(ctx)
	start := func() {
		began = time.Now()
		group.Go(func() error {
			return each(ctx, count, func(i int) error { return c.make(ctx, cluster, k, objects[i]) })
		})
	}
	namespace := objects[0].GetNamespace()
	group.Go(func() error {
		return follow(ctx, cluster, list, namespace, start, func(event watch.EventType, object client.Object) bool {
			if c.done(event, object) {
				delete(waiting, object.GetName())
			}
			return len(waiting) == 0
		})
	})
	err := group.Wait()
	return time.Since(began), err
}

// untilReady makes resources of a kind on the hub, and returns how long it took until all were Ready.
func (s *stage) untilReady(ctx context.Context, kindName string, count int, create func(i int) client.Object) (time.Duration, error) {
	return timeOn(ctx, s.hub(), creation, kind{name: kindName}, count, create)
}

// burst makes a change to many workloads for all clusters at once. Plain Deployments go to each spoke directly.
func (s *stage) burst(ctx context.Context, c change, k kind, namespace, prefix string, count int) (time.Duration, error) {
	clusters := []string{testbed.Hub}
	if k.name == plain.name {
		clusters = s.Spokes()
	}
	for _, name := range clusters {
		if err := makeNamespace(ctx, s.clients[name], namespace); err != nil {
			return 0, err
		}
	}
	for i := 0; k.part != nil && i < count; i++ {
		if err := s.hub().Create(ctx, k.part(named(namespace, prefix, i))); err != nil {
			return 0, err
		}
	}
	var group errgroup.Group
	times := make([]time.Duration, len(clusters))
	for i, name := range clusters {
		group.Go(func() (err error) {
			times[i], err = timeOn(ctx, s.clients[name], c, k, count, func(i int) client.Object { return k.of(named(namespace, prefix, i), v1alpha1.Placement{}) })
			return err
		})
	}
	err := group.Wait()
	return quantile(times, 1), err
}

// single returns a function that times a change to one workload of a series.
func (s *stage) single(ctx context.Context, c change, k kind, namespace, prefix string) func(i int) (time.Duration, error) {
	return func(i int) (time.Duration, error) {
		return s.burst(ctx, c, k, namespace, fmt.Sprint(prefix, "-", i), 1)
	}
}

// oneByOne times one change after another.
func oneByOne(count int, change func(i int) (time.Duration, error)) (times []time.Duration, _ error) {
	for i := range count {
		took, err := change(i)
		if err != nil {
			return nil, err
		}
		times = append(times, took)
	}
	return times, nil
}

// beside times one change after another, half a second apart, for as long as a load lasts. It also returns the load's time.
func (s *stage) beside(ctx context.Context, load func() (time.Duration, error), change func(i int) (time.Duration, error)) (times []time.Duration, took time.Duration, _ error) {
	over := make(chan error, 1)
	s.background.Go(func() {
		var err error
		took, err = load()
		over <- err
	})
	for pace.Sleep(ctx, time.Second/2) && (len(over) == 0 || len(times) == 0) {
		single, err := change(len(times))
		if err != nil {
			return nil, 0, errors.Join(err, <-over)
		}
		times = append(times, single)
	}
	err := <-over
	return times, took, errors.Join(err, ctx.Err())
}
