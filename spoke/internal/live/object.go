package live

import (
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/internal/names"
)

// Object is an object of the spoke, without its managed fields. It is shared, and must not be changed.
type Object struct {
	*unstructured.Unstructured
	// Fields is a hash of the set of fields that nave has applied and still owns. The API server takes a field out of
	// that set when somebody else changes it, so an object whose Fields are as nave left them has not drifted.
	Fields string
	// OwnsReplicas says that spec.replicas is among them.
	OwnsReplicas bool
}

// Wrap takes over an object that the API server returned.
func Wrap(object *unstructured.Unstructured) *Object {
	wrapped := &Object{Unstructured: object}
	for _, entry := range object.GetManagedFields() {
		if entry.Manager != names.FieldManager || entry.Operation != metav1.ManagedFieldsOperationApply || entry.FieldsV1 == nil {
			continue
		}
		raw, _ := json.Marshal(entry.FieldsV1)
		var owned struct {
			Spec struct {
				Replicas *struct{} `json:"f:replicas"`
			} `json:"f:spec"`
		}
		wrapped.Fields = names.Hash(16, raw)
		wrapped.OwnsReplicas = json.Unmarshal(raw, &owned) == nil && owned.Spec.Replicas != nil
	}
	object.SetManagedFields(nil)
	return wrapped
}

// Annotation returns one annotation's value, or nothing.
func (o *Object) Annotation(key string) string {
	value, _, _ := unstructured.NestedString(o.Object, "metadata", "annotations", key)
	return value
}

// Owner returns the resource that the object's annotation names.
func (o *Object) Owner() (v1alpha1.ResourceID, bool) {
	return parseOwner(o.Annotation(v1alpha1.AnnotationOwner))
}
