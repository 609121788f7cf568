package objectdiff

import (
	"reflect"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"nave.dev/nave/pkg/assignment"
)

const hidden = "(hidden)"

// hide returns two versions of an object as they may be shown. If either is confidential, a placeholder replaces every value
// except the kind, namespace and name. The two placeholders differ where the values differ. before may be nil.
func hide(before, after *unstructured.Unstructured) [2]*unstructured.Unstructured {
	switch {
	case before == nil && assignment.Confidential(after):
		return [2]*unstructured.Unstructured{nil, masked(after, after, hidden)}
	case before != nil && (assignment.Confidential(before) || assignment.Confidential(after)):
		return [2]*unstructured.Unstructured{masked(before, after, "(hidden, before)"), masked(after, before, "(hidden, after)")}
	}
	return [2]*unstructured.Unstructured{before, after}
}

func masked(object, other *unstructured.Unstructured, changed string) *unstructured.Unstructured {
	shown := &unstructured.Unstructured{Object: maskFields(object.Object, other.Object, changed)}
	shown.SetGroupVersionKind(object.GroupVersionKind())
	shown.SetNamespace(object.GetNamespace())
	shown.SetName(object.GetName())
	return shown
}

func maskFields(fields, others map[string]any, changed string) map[string]any {
	shown := map[string]any{}
	for name, value := range fields {
		shown[name] = mask(value, others[name], changed)
	}
	return shown
}

func mask(value, other any, changed string) any {
	switch value := value.(type) {
	case map[string]any:
		others, _ := other.(map[string]any)
		return maskFields(value, others, changed)
	case []any:
		others, _ := other.([]any)
		padded, shown := make([]any, len(value)), make([]any, len(value))
		copy(padded, others)
		for i := range value {
			shown[i] = mask(value[i], padded[i], changed)
		}
		return shown
	}
	if reflect.DeepEqual(value, other) {
		return hidden
	}
	return changed
}
