package dryrun

import (
	"bytes"
	"errors"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/pkg/gotype"
)

// applyManager returns the field manager that uses server-side apply on an object, or "" for client-side apply. The dry
// run has to use that manager's name, or a field that was dropped from the file would stay in the object.
func applyManager(live *unstructured.Unstructured) string {
	if live.GetAnnotations()[corev1.LastAppliedConfigAnnotation] != "" {
		return ""
	}
	for _, entry := range live.GetManagedFields() {
		if entry.Operation != metav1.ManagedFieldsOperationApply || entry.Subresource != "" || entry.FieldsV1 == nil {
			continue
		}
		for _, content := range []string{`"f:spec"`, `"f:data"`, `"f:stringData"`, `"f:binaryData"`} {
			if bytes.Contains(entry.FieldsV1.GetRawBytes(), []byte(content)) {
				return entry.Manager
			}
		}
	}
	return ""
}

// threeWayPatch does what client-side apply does: it removes the fields that were dropped from the file since the last
// apply, and keeps the fields that others have set.
func threeWayPatch(live, wanted *unstructured.Unstructured) (client.Patch, error) {
	wanted = wanted.DeepCopy()
	if wanted.GetAnnotations() == nil {
		// kubectl stores an empty map in the last applied configuration. Dropping that map would remove all annotations.
		wanted.SetAnnotations(map[string]string{})
	}
	original := []byte(live.GetAnnotations()[corev1.LastAppliedConfigAnnotation])
	modified, err := wanted.MarshalJSON()
	if err != nil {
		return nil, err
	}
	current, err := live.MarshalJSON()
	if err != nil {
		return nil, err
	}
	kind, patch, err := merge(wanted, original, modified, current)
	if err != nil {
		// The libraries' errors quote the documents, which may be Secrets.
		return nil, errors.New("it cannot be merged with the hub's object and its last applied configuration")
	}
	return client.RawPatch(kind, patch), nil
}

func merge(object *unstructured.Unstructured, original, modified, current []byte) (types.PatchType, []byte, error) {
	typed, err := gotype.BuiltIn.New(object.GroupVersionKind())
	if err != nil {
		// Only the built-in kinds take a strategic merge patch.
		patch, err := jsonmergepatch.CreateThreeWayJSONMergePatch(original, modified, current)
		return types.MergePatchType, patch, err
	}
	keys, err := strategicpatch.NewPatchMetaFromStruct(typed)
	if err != nil {
		return "", nil, err
	}
	patch, err := strategicpatch.CreateThreeWayMergePatch(original, modified, current, keys, true)
	return types.StrategicMergePatchType, patch, err
}
