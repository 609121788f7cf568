package main

import (
	"context"
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/hack/testbed"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/manifest"
)

// largest measures what Bundles of the largest size cost the hub: one, and then sixteen at once.
// They match no cluster, so the hub reads them and no more.
func largest(ctx context.Context, set settings) error {
	return onStage(ctx, set, testbed.Options{Spokes: 1, IdleSpokes: true}, func(ctx context.Context, s *stage) error {
		part := largestPart()
		if err := makeNamespace(ctx, s.hub(), tenant); err != nil {
			return err
		}
		if err := s.hub().Create(ctx, part); err != nil {
			return err
		}
		heading("Bundles of %d MiB", manifest.MaxBytes>>20)
		for _, count := range []int{1, 16} {
			took, err := timeOn(ctx, s.hub(), reading, bundle, count, func(i int) client.Object {
				made := bundleOf(named(tenant, fmt.Sprint("of-", count), i), v1alpha1.Placement{Match: v1alpha1.Match{Clusters: []string{"none"}}})
				made.Spec.ManifestsFrom = []v1alpha1.PartReference{{Kind: "ConfigMap", Name: part.Name}}
				return made
			})
			if err != nil {
				return err
			}
			hub, err := s.costOf(testbed.Hub)
			if err != nil {
				return err
			}
			row(fmt.Sprintf("The hub's peak with %d at once", count), "", "%d MiB, in %.0f s", hub.peak, took.Seconds())
		}
		return nil
	})
}

// reading is a creation that is done once the hub has read the content.
var reading = change{"read", creation.make, func(_ watch.EventType, object client.Object) bool {
	resource, _ := object.(*unstructured.Unstructured)
	return assignment.Path{"status", "revision"}.Find(resource) != nil
}}

// largestPart holds as many Deployments, each with 200 settings, as one Bundle may.
func largestPart() *corev1.ConfigMap {
	var stream []byte
	for i := 0; ; i++ {
		object := deployment(named(tenant, "service", i))
		container := &object.Spec.Template.Spec.Containers[0]
		for n := range 200 {
			container.Env = append(container.Env, corev1.EnvVar{Name: fmt.Sprint("SETTING_", n), Value: "some value of a setting"})
		}
		// An API object always encodes.
		encoded, _ := json.Marshal(object)
		if len(stream)+len(encoded) > manifest.MaxBytes*99/100 {
			break
		}
		stream = append(stream, encoded...)
	}
	return &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: tenant, Name: "manifests"}, BinaryData: map[string][]byte{"all.json.gz": assignment.Compress(stream)},
	}
}
