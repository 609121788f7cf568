package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/pace"
)

// kind makes a workload of one Deployment.
type kind struct {
	name string
	of   func(metadata metav1.ObjectMeta, placement v1alpha1.Placement) client.Object
}

var (
	app = kind{"App", func(metadata metav1.ObjectMeta, placement v1alpha1.Placement) client.Object {
		made := &v1alpha1.App{ObjectMeta: metadata}
		made.Spec.Placement.Placement, made.Spec.Components = placement, []v1alpha1.Component{{Name: "web", Template: deployment(metadata).Spec.Template}}
		return made
	}}
	bundle = kind{"Bundle", func(metadata metav1.ObjectMeta, placement v1alpha1.Placement) client.Object {
		return bundleOf(metadata, placement, deployment(metadata))
	}}
)

func bundleOf(metadata metav1.ObjectMeta, placement v1alpha1.Placement, objects ...client.Object) *v1alpha1.Bundle {
	made := &v1alpha1.Bundle{ObjectMeta: metadata}
	made.Spec.Placement = placement
	for _, object := range objects {
		// An API object always encodes.
		raw, _ := json.Marshal(object)
		made.Spec.Manifests = append(made.Spec.Manifests, v1alpha1.Manifest{RawExtension: runtime.RawExtension{Raw: raw}})
	}
	return made
}

func deployment(metadata metav1.ObjectMeta) *appsv1.Deployment {
	labels := map[string]string{"app": metadata.Name}
	return &appsv1.Deployment{
		TypeMeta: metav1.TypeMeta{APIVersion: "apps/v1", Kind: "Deployment"}, ObjectMeta: metadata,
		Spec: appsv1.DeploymentSpec{Replicas: new(int32(1)), Selector: &metav1.LabelSelector{MatchLabels: labels}, Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: labels},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "web", Image: "web:1"}}},
		}},
	}
}

func named(namespace, prefix string, i int) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: fmt.Sprint(prefix, "-", i)}
}

func makeNamespace(ctx context.Context, cluster client.Client, name string) error {
	return client.IgnoreAlreadyExists(cluster.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}))
}

// follow calls seen with each state of a kind's objects from now on, until that returns true. started is called once
// no change can be missed.
func follow(ctx context.Context, cluster client.WithWatch, list client.ObjectList, namespace string, started func(), seen func(client.Object) bool) error {
	if err := cluster.List(ctx, list, client.InNamespace(namespace), client.Limit(1)); err != nil {
		return err
	}
	started()
	for version := list.GetResourceVersion(); ctx.Err() == nil; pace.Sleep(ctx, 10*time.Millisecond) {
		events, err := cluster.Watch(ctx, list, client.InNamespace(namespace), &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: version}})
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
			if event.Type != watch.Deleted && seen(object) {
				events.Stop()
				return nil
			}
		}
	}
	return ctx.Err()
}

// timeUntil makes count objects with create, and returns how long it took until each of them had been seen done.
func timeUntil(
	ctx context.Context, cluster client.WithWatch, list client.ObjectList, namespace string, count int, create func(i int) client.Object, done func(client.Object) bool,
) (time.Duration, error) {
	objects, waiting := make([]client.Object, count), map[string]bool{}
	for i := range objects {
		objects[i] = create(i)
		waiting[objects[i].GetName()] = true
	}
	var began time.Time
	group, ctx := errgroup.WithContext(ctx)
	start := func() {
		began = time.Now()
		group.Go(func() error { return each(ctx, count, func(i int) error { return cluster.Create(ctx, objects[i]) }) })
	}
	group.Go(func() error {
		return follow(ctx, cluster, list, namespace, start, func(object client.Object) bool {
			if done(object) {
				delete(waiting, object.GetName())
			}
			return len(waiting) == 0
		})
	})
	err := group.Wait()
	return time.Since(began), err
}

// untilReady makes resources of a kind on the hub, and returns how long it took until all were Ready.
func (s *stage) untilReady(ctx context.Context, kind, namespace string, count int, create func(i int) client.Object) (time.Duration, error) {
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(kind + "List"))
	return timeUntil(ctx, s.hub(), list, namespace, count, create, func(object client.Object) bool {
		resource, _ := object.(*unstructured.Unstructured)
		conditions, _, _ := unstructured.NestedSlice(resource.Object, "status", "conditions")
		for _, condition := range conditions {
			if fields, _ := condition.(map[string]any); fields["type"] == v1alpha1.ConditionReady {
				return fields["status"] == string(metav1.ConditionTrue)
			}
		}
		return false
	})
}

// burst makes workloads for all clusters at once.
func (s *stage) burst(ctx context.Context, k kind, namespace, prefix string, count int) (time.Duration, error) {
	if err := makeNamespace(ctx, s.hub(), namespace); err != nil {
		return 0, err
	}
	return s.untilReady(ctx, k.name, namespace, count, func(i int) client.Object { return k.of(named(namespace, prefix, i), v1alpha1.Placement{}) })
}

// drive stands in for the spokes' controllers: it marks each Deployment ready at once, until ctx ends.
func (s *stage) drive(ctx context.Context) {
	for _, name := range s.Spokes() {
		spoke, started, unready := s.clients[name], make(chan struct{}), make(chan *appsv1.Deployment, 1<<16)
		s.background.Go(func() {
			defer close(unready)
			// A driver that fails shows as a scenario that runs out of patience.
			_ = follow(ctx, spoke, &appsv1.DeploymentList{}, "", func() { close(started) }, func(object client.Object) bool {
				if d, _ := object.(*appsv1.Deployment); d.Status.ObservedGeneration < d.Generation {
					unready <- d
				}
				return false
			})
		})
		for range parallel {
			s.background.Go(func() {
				for d := range unready {
					_ = spoke.Status().Patch(ctx, d, readyPatch(d))
				}
			})
		}
		select {
		case <-started:
		case <-ctx.Done():
		}
	}
}

func readyPatch(d *appsv1.Deployment) client.Patch {
	return client.RawPatch(types.MergePatchType, fmt.Appendf(nil,
		`{"status":{"observedGeneration":%d,"replicas":%[2]d,"updatedReplicas":%[2]d,"readyReplicas":%[2]d,"availableReplicas":%[2]d,"conditions":[`+
			`{"type":"Available","status":"True"},{"type":"Progressing","status":"True","reason":"NewReplicaSetAvailable"}]}}`, d.Generation, *d.Spec.Replicas))
}

// floor returns how long the driver takes to make a burst's Deployments directly, and mark them ready.
func (s *stage) floor(ctx context.Context, count int) (time.Duration, error) {
	const namespace = "floor"
	var group errgroup.Group
	began := time.Now()
	for _, name := range s.Spokes() {
		group.Go(func() error {
			if err := makeNamespace(ctx, s.clients[name], namespace); err != nil {
				return err
			}
			_, err := timeUntil(ctx, s.clients[name], &appsv1.DeploymentList{}, namespace, count,
				func(i int) client.Object { return deployment(named(namespace, "direct", i)) },
				func(object client.Object) bool {
					d, _ := object.(*appsv1.Deployment)
					return d.Status.ReadyReplicas > 0
				})
			return err
		})
	}
	err := group.Wait()
	return time.Since(began), err
}
