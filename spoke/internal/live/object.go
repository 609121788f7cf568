package live

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/text"
)

// Object is an object of the spoke. It is shared, and must not be changed.
type Object struct {
	*unstructured.Unstructured
	// Managers are the object's managedFields. They are kept outside Unstructured, where they would take far more memory.
	Managers []metav1.ManagedFieldsEntry
	// Fields is a hash of the set of fields that nave manages, or empty if there are none. The API server takes a field out of
	// that set when somebody else changes it. So an object whose Fields are as nave left them has not drifted.
	Fields string
}

// Wrap takes over an object that the API server returned.
func Wrap(object *unstructured.Unstructured) *Object {
	wrapped := &Object{Unstructured: object, Managers: object.GetManagedFields()}
	var owned []byte
	for _, entry := range wrapped.Managers {
		if entry.Manager == names.FieldManager && entry.FieldsV1 != nil {
			owned = append(owned, text.JSON(entry.FieldsV1)...)
		}
	}
	if len(owned) > 0 {
		wrapped.Fields = names.Hash(16, owned)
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
	return v1alpha1.ParseResourceID(o.Annotation(v1alpha1.AnnotationOwner))
}
