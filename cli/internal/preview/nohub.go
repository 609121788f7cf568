package preview

import (
	"context"
	"encoding/base64"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/manifest"
	"nave.dev/nave/pkg/source"
)

// hubOf returns a hub that has just the objects of a file, as its API server would have stored them.
func hubOf(objects []manifest.Object, namespace string) *overlay {
	hub := &overlay{Client: noHub{}, objects: map[assignment.Ref]*unstructured.Unstructured{}}
	manifest.DefaultNamespace(objects, namespace)
	for _, object := range objects {
		if object.GetKind() == assignment.KindClusterBundle {
			object.SetNamespace("")
		}
		if object.IsSecret() {
			manifest.FoldStringData(object.Object)
		}
		hub.put(object.Unstructured)
	}
	return hub
}

// markGenerated gives an App's generated Secrets the mark of an unknown value, for each key that the hub would fill.
func (o *overlay) markGenerated(app *v1alpha1.App) {
	for _, generated := range app.Spec.GeneratedSecrets {
		ref := assignment.Ref{Kind: "Secret", Namespace: app.Namespace, Name: generated.Name}
		if o.objects[ref] == nil {
			o.objects[ref] = kube.Untyped(corev1.SchemeGroupVersion.WithKind(ref.Kind))
			o.objects[ref].SetNamespace(ref.Namespace)
			o.objects[ref].SetName(ref.Name)
		}
		for _, key := range generated.Keys {
			if path := (assignment.Path{"data", key}); path.Find(o.objects[ref]) == nil {
				path.Set(o.objects[ref], base64.StdEncoding.EncodeToString([]byte(source.Unknown)))
			}
		}
	}
}

// noHub has nothing, and knows only ConfigMaps and Secrets. An overlay calls no other method of it.
type noHub struct {
	client.Client
}

func (noHub) Get(_ context.Context, key client.ObjectKey, _ client.Object, _ ...client.GetOption) error {
	return apierrors.NewNotFound(schema.GroupResource{}, key.Name)
}

func (noHub) List(context.Context, client.ObjectList, ...client.ListOption) error {
	return nil
}

func (noHub) RESTMapper() meta.RESTMapper {
	mapper := meta.NewDefaultRESTMapper(nil)
	for _, kind := range []string{"ConfigMap", "Secret"} {
		mapper.Add(corev1.SchemeGroupVersion.WithKind(kind), meta.RESTScopeNamespace)
	}
	return mapper
}
