package main

import (
	"context"
	"encoding/json"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
)

// kind makes a workload of one Deployment.
type kind struct {
	name string
	of   func(metadata metav1.ObjectMeta, placement v1alpha1.Placement) client.Object
	// image is where the workload has its image, as a JSON pointer.
	image string
	// part, if set, makes the ConfigMap that has to be stored before the workload.
	part func(metav1.ObjectMeta) *corev1.ConfigMap
}

const podImage = "/spec/containers/0/image"

var (
	app = kind{name: "App", of: func(metadata metav1.ObjectMeta, placement v1alpha1.Placement) client.Object {
		made := &v1alpha1.App{ObjectMeta: metadata}
		made.Spec.Placement.Placement, made.Spec.Components = placement, []v1alpha1.Component{{Name: "web", Template: deployment(metadata).Spec.Template}}
		return made
	}, image: "/spec/components/0/template" + podImage}
	bundle = kind{name: "Bundle", of: func(metadata metav1.ObjectMeta, placement v1alpha1.Placement) client.Object {
		return bundleOf(metadata, placement, deployment(metadata))
	}, image: "/spec/manifests/0/spec/template" + podImage}
	// plain is the Deployment itself, without nave.
	plain = kind{name: "Deployment", of: func(metadata metav1.ObjectMeta, _ v1alpha1.Placement) client.Object {
		return deployment(metadata)
	}, image: "/spec/template" + podImage}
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
