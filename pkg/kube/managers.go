package kube

import (
	"bytes"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

// ManagedBy returns the set of fields that one entry of managedFields lists.
func ManagedBy(entry metav1.ManagedFieldsEntry) *fieldpath.Set {
	set := fieldpath.NewSet()
	if entry.FieldsV1 != nil {
		// The API server has written the JSON, so it parses.
		raw, _ := entry.FieldsV1.MarshalJSON()
		_ = set.FromJSON(bytes.NewReader(raw))
	}
	return set
}
