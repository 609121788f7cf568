package assignment

import (
	"context"
	"encoding/json"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
)

// Strictly is for each write of an order. A CRD that is older than the program would else drop a field in silence, and the
// order might then delete what it was meant to keep.
const Strictly = client.FieldValidation(metav1.FieldValidationStrict)

// ReplaceSpec returns a patch that holds only if the Assignment's spec is still the stored one. Unlike a resource
// version, that never conflicts with a write of the status.
func ReplaceSpec(stored *v1alpha1.Assignment, spec v1alpha1.AssignmentSpec) client.Patch {
	// A spec is plain data, which always encodes.
	encoded, _ := json.Marshal(spec)
	return client.RawPatch(types.JSONPatchType, fmt.Appendf(nil,
		`[{"op":"test","path":"/metadata/uid","value":%q},{"op":"test","path":"/metadata/generation","value":%d},{"op":"replace","path":"/spec","value":%s}]`,
		stored.UID, stored.Generation, encoded))
}

// WriteStatus sets an Assignment's whole status, and returns its new metadata. Asking for no more than that back saves
// both ends the encoding of a payload.
func WriteStatus(ctx context.Context, cluster client.StatusClient, key client.ObjectKey, status v1alpha1.AssignmentStatus) (metav1.ObjectMeta, error) {
	written := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}}
	written.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("Assignment"))
	// A status is plain data, which always encodes.
	encoded, _ := json.Marshal(status)
	err := cluster.Status().Patch(ctx, written, client.RawPatch(types.JSONPatchType, fmt.Appendf(nil, `[{"op":"add","path":"/status","value":%s}]`, encoded)))
	return metav1.ObjectMeta{UID: written.UID, ResourceVersion: written.ResourceVersion}, err
}
