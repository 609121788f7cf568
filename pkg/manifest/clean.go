package manifest

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/names"
)

var serverFinalizers = []string{
	metav1.FinalizerDeleteDependents,
	metav1.FinalizerOrphanDependents,
	names.Finalizer,
	"batch.kubernetes.io/job-tracking",
	"customresourcecleanup.apiextensions.k8s.io",
	"kubernetes.io/pv-protection",
	"kubernetes.io/pvc-protection",
	"service.kubernetes.io/load-balancer-cleanup",
}

// Clean drops what a server or a controller set, and keeps what the user chose. It works in place, and is idempotent.
func Clean(object *unstructured.Unstructured) {
	by := authorshipOf(object)
	kind := object.GroupVersionKind().GroupKind()
	metadata := child(object.Object, "metadata")

	delete(object.Object, "status")
	clusterScoped, builtIn := Scopes(nil).ClusterScoped(kind)
	if builtIn {
		dropNulls(object.Object)
	} else {
		dropNulls(metadata) // In a custom resource's own content, null can have a meaning.
	}
	if clusterScoped || metadata["namespace"] == "" {
		delete(metadata, "namespace")
	}
	if clean, special := cleaners[kind]; special {
		clean(object.Object, by)
	}
	cleanMetadata(metadata, by)
}

func cleanMetadata(metadata map[string]any, by authorship) {
	drop(metadata, "uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp",
		"deletionGracePeriodSeconds", "managedFields", "ownerReferences", "selfLink")
	if textAt(metadata, "name") != "" {
		delete(metadata, "generateName")
	}
	dropFrom(metadata, "labels", v1alpha1.LabelOwner)
	dropFrom(metadata, "annotations", corev1.LastAppliedConfigAnnotation,
		v1alpha1.AnnotationOwner, v1alpha1.AnnotationHash, v1alpha1.AnnotationAdopted,
		"deployment.kubernetes.io/revision", "deployment.kubernetes.io/revision-history",
		"deployment.kubernetes.io/desired-replicas", "deployment.kubernetes.io/max-replicas",
		"deprecated.daemonset.template.generation", "endpoints.kubernetes.io/last-change-trigger-time")
	chosen := by.chosenFinalizers()
	dropElements(metadata, "finalizers", func(finalizer string) bool {
		return slices.Contains(serverFinalizers, finalizer) || !chosen(finalizer)
	})
}

// dropNulls drops the keys whose value is null. It keeps nulls in lists, where positions can matter, and in a CRD's schema.
func dropNulls(value any) {
	switch value := value.(type) {
	case map[string]any:
		for key, element := range value {
			if element == nil {
				delete(value, key)
			} else if key != "openAPIV3Schema" {
				dropNulls(element)
			}
		}
	case []any:
		for _, element := range value {
			dropNulls(element)
		}
	}
}

func drop(entries map[string]any, keys ...string) {
	for _, key := range keys {
		delete(entries, key)
	}
}

// dropFrom drops keys from the map in a field, and the field if that leaves it empty.
func dropFrom(parent map[string]any, field string, keys ...string) {
	if entries, isMap := parent[field].(map[string]any); isMap {
		drop(entries, keys...)
		if len(entries) == 0 {
			delete(parent, field)
		}
	}
}

// dropElements drops elements from the list in a field, and the field if that leaves it empty.
func dropElements[T string | map[string]any](parent map[string]any, field string, unwanted func(T) bool) {
	list, isList := parent[field].([]any)
	if !isList {
		return
	}
	list = slices.DeleteFunc(list, func(element any) bool {
		typed, ok := element.(T)
		return ok && unwanted(typed)
	})
	parent[field] = list
	if len(list) == 0 {
		delete(parent, field)
	}
}
