package kube

import (
	"encoding/json"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/pkg/text"
)

// Operation is one step of a JSON patch.
type Operation struct {
	Op    string          `json:"op"`
	Path  string          `json:"path"`
	Value json.RawMessage `json:"value"`
}

// Set returns the operation that sets a field.
func Set[T any](path string, value T) Operation {
	return Operation{Op: "add", Path: path, Value: text.JSON(value)}
}

// Test returns the operation that fails the whole patch, with the reason Invalid, unless a field has a value.
func Test[T any](path string, value T) Operation {
	return Operation{Op: "test", Path: path, Value: text.JSON(value)}
}

// JSONPatch returns the patch of some operations.
func JSONPatch(operations ...Operation) client.Patch {
	return client.RawPatch(types.JSONPatchType, text.JSON(operations))
}

// MergePatch returns the patch that sets the fields which a partly filled object has.
func MergePatch[T any](partial T) client.Patch {
	return client.RawPatch(types.MergePatchType, text.JSON(partial))
}
