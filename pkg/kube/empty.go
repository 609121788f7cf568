package kube

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Untyped returns an object that has only a kind, for a client to fill.
func Untyped(kind schema.GroupVersionKind) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(kind)
	return object
}

// UntypedList is Untyped for a list of the kind's objects.
func UntypedList(kind schema.GroupVersionKind) *unstructured.UnstructuredList {
	return &unstructured.UnstructuredList{Object: Untyped(kind.GroupVersion().WithKind(kind.Kind + "List")).Object}
}

// Metadata is Untyped for an object of which only the metadata is wanted.
func Metadata(kind schema.GroupVersionKind) *metav1.PartialObjectMetadata {
	return &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: kind.GroupVersion().String(), Kind: kind.Kind}}
}

// MetadataList is Metadata for a list of the kind's objects.
func MetadataList(kind schema.GroupVersionKind) *metav1.PartialObjectMetadataList {
	return &metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: kind.GroupVersion().String(), Kind: kind.Kind + "List"}}
}
