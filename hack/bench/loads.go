package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/pace"
)

// loads measures what must not grow out of proportion: a large Bundle, and a cluster's own pods.
func loads(ctx context.Context, set settings) error {
	return onStage(ctx, set, bareFleet, func(ctx context.Context, s *stage) error {
		if err := s.drive(ctx); err != nil {
			return err
		}
		heading("Uneven loads")
		if _, err := s.burst(ctx, creation, app, "quiet", "first", 1); err != nil {
			return err
		}
		return errors.Join(s.bundleSizes(ctx), s.foreignPods(ctx, set.pods))
	})
}

// bundleSizes makes ten Bundles of each size, one after the other. A fifth of their objects are Deployments.
func (s *stage) bundleSizes(ctx context.Context) error {
	const usual, repeats = 20, 10
	var seconds, cpu []float64
	for _, size := range []int{usual, 10 * usual} {
		before, err := s.costOf(s.Clusters()...)
		began := time.Now()
		for i := 0; err == nil && i < repeats; i++ {
			metadata := named("quiet", fmt.Sprint("size-", size), i)
			_, err = s.untilReady(ctx, bundle.name, 1, func(int) client.Object {
				return bundleOf(metadata, v1alpha1.Placement{}, mixedObjects(metadata, size)...)
			})
		}
		after, costErr := s.costOf(s.Clusters()...)
		if err := errors.Join(err, costErr); err != nil {
			return err
		}
		seconds, cpu = append(seconds, time.Since(began).Seconds()), append(cpu, after.cpuSeconds-before.cpuSeconds)
	}
	row(fmt.Sprintf("A Bundle of %d objects against one of %d", 10*usual, usual), "10 ×", "%.1f × the time, %.1f × the CPU", seconds[1]/seconds[0], cpu[1]/cpu[0])
	return nil
}

func mixedObjects(of metav1.ObjectMeta, count int) (objects []client.Object) {
	for i := range count {
		if metadata := named(of.Namespace, of.Name, i); i%5 == 0 {
			objects = append(objects, deployment(metadata))
		} else {
			objects = append(objects, &corev1.ConfigMap{
				TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"}, ObjectMeta: metadata, Data: map[string]string{"file": strings.Repeat(metadata.Name, 50)},
			})
		}
	}
	return objects
}

// foreignPods reads an agent's memory once it has seen the pods come, and again once it has listed them after a restart.
func (s *stage) foreignPods(ctx context.Context, count int) error {
	const namespaces = 50
	name := s.Spokes()[0]
	spoke := s.clients[name]
	err := each(ctx, namespaces, func(i int) error {
		namespace := fmt.Sprint("foreign-", i)
		return errors.Join(makeNamespace(ctx, spoke, namespace), spoke.Create(ctx, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "default"}}))
	})
	if err == nil {
		err = each(ctx, count, func(i int) error {
			return spoke.Create(ctx, foreignPod(named(fmt.Sprint("foreign-", i/10%namespaces), "service-7d9f8b6c5", i), i))
		})
	}
	if err != nil {
		return err
	}
	pace.Sleep(ctx, aftermath)
	watched, err := s.costOf(name)
	if err = errors.Join(err, s.Stop(ctx, name), s.Start(ctx, name)); err != nil {
		return err
	}
	// The agent runs nothing before it has listed every pod.
	if _, err := s.burst(ctx, creation, app, "quiet", "after-restart", 1); err != nil {
		return err
	}
	listed, err := s.costOf(name)
	row(fmt.Sprintf("An agent on a cluster with %d pods of others", count), "150 MiB", "%d MiB; %d MiB after a restart", watched.resident, listed.resident)
	return err
}

// foreignPod is one of a Deployment's ten.
func foreignPod(metadata metav1.ObjectMeta, i int) *corev1.Pod {
	service := fmt.Sprint("service-", i/10)
	metadata.Labels = map[string]string{"app.kubernetes.io/name": service, "app.kubernetes.io/part-of": "shop", "pod-template-hash": "7d9f8b6c5"}
	metadata.Annotations = map[string]string{"prometheus.io/scrape": "true", "checksum/config": strings.Repeat("0123456789abcdef", 4)}
	metadata.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: service + "-7d9f8b6c5", UID: "1", Controller: new(true)}}
	container := corev1.Container{Name: "main", Image: "example.com/shop/" + service + ":1.2.3", Resources: corev1.ResourceRequirements{
		Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("100m"), corev1.ResourceMemory: resource.MustParse("128Mi")},
	}}
	for n := range 10 {
		container.Env = append(container.Env, corev1.EnvVar{Name: fmt.Sprint("SETTING_", n), Value: "some value of a setting"})
	}
	proxy := container
	proxy.Name = "proxy"
	return &corev1.Pod{ObjectMeta: metadata, Spec: corev1.PodSpec{NodeName: fmt.Sprint("node-", i/100), Containers: []corev1.Container{container, proxy}}}
}
