package assignment

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/kube"
)

// Strictly is for each write of an order. A CRD that is older than the program would else drop a field in silence, and the
// order might then delete what it was meant to keep.
const Strictly = client.FieldValidation(metav1.FieldValidationStrict)

// LabelGrown marks an Assignment on the hub whose last change asked for more replicas than had a node. Until its agent answers, it
// reserves room though its status may still say Ready, and no field selector can tell that.
const LabelGrown = "nave.dev/grown"

// Untracked returns the managedFields that make the API server stop tracking who has set which field of an Assignment. Nobody
// applies one, and the tracking costs a large part of each later write.
func Untracked() []metav1.ManagedFieldsEntry {
	return []metav1.ManagedFieldsEntry{{}}
}

// ReplaceSpec returns a patch that holds only if the Assignment's spec is still the stored one. Unlike a resource
// version, that never conflicts with a write of the status. grown says whether the Assignment is to have LabelGrown.
func ReplaceSpec(stored *v1alpha1.Assignment, spec v1alpha1.AssignmentSpec, grown bool) client.Patch {
	marks := labels.Merge(stored.Labels, labels.Set{LabelGrown: "true"})
	if !grown {
		delete(marks, LabelGrown)
	}
	return kube.JSONPatch(kube.Test("/metadata/uid", stored.UID), kube.Test("/metadata/generation", stored.Generation), kube.Set("/spec", spec),
		kube.Set("/metadata/labels", marks), kube.Set("/metadata/managedFields", Untracked()))
}

// WriteStatus sets an Assignment's whole status, and returns its new metadata. Asking for no more than that back saves
// both ends the encoding of a payload.
func WriteStatus(ctx context.Context, cluster client.StatusClient, key client.ObjectKey, status v1alpha1.AssignmentStatus) (metav1.ObjectMeta, error) {
	written := kube.Metadata(v1alpha1.GroupVersion.WithKind("Assignment"))
	written.Namespace, written.Name = key.Namespace, key.Name
	err := cluster.Status().Patch(ctx, written, kube.JSONPatch(kube.Set("/status", status)))
	return metav1.ObjectMeta{UID: written.UID, ResourceVersion: written.ResourceVersion}, err
}
