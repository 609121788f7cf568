// Package quantity keeps a quantity such as 1e-999999999 away from Kubernetes' parser. A CRD's schema accepts one, and parsing
// or adding it takes hours of CPU.
package quantity

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
)

// absurd matches a number of a hundred digits or more, or with an exponent of a thousand or more.
var absurd = regexp.MustCompile(`^\s*[+-]?([0-9.]*[eE][+-]?0*[1-9][0-9]{3,}|[0-9.]{100,}\S*)\s*$`)

// The same text may be a commit's hash, so it counts only in the fields of pods, volumes and autoscalers that hold a quantity.
var (
	quantityFields = []string{"size", "sizeLimit", "divisor", "averageValue"}
	quantityMaps   = []string{"requests", "limits", "overhead", "target"}
)

// Check fails if decoded JSON has such a quantity. Its error names the field, and not the value.
func Check(fields map[string]any) error {
	if field := find(fields, "", ""); field != "" {
		return fmt.Errorf("%s is too large or too small a quantity; write one such as 500m or 2Gi", field)
	}
	return nil
}

// find returns the least of the fields, so that an error is the same each time.
func find(value any, parent, key string) (field string) {
	keep := func(found string) {
		if found != "" && (field == "" || found < field) {
			field = found
		}
	}
	switch value := value.(type) {
	case string:
		if (slices.Contains(quantityFields, key) || slices.Contains(quantityMaps, parent)) && absurd.MatchString(value) {
			return parent + "." + key
		}
	case map[string]any:
		for name, child := range value {
			keep(find(child, key, name))
		}
	case []any:
		for _, child := range value {
			keep(find(child, parent, key))
		}
	}
	return field
}

// CheckJSON is Check for a document. One that does not parse is left to its decoder.
func CheckJSON(document []byte) error {
	var fields map[string]any
	_ = json.Unmarshal(document, &fields)
	return Check(fields)
}

// Convert turns fields that a user has written into a Go type, unless Check refuses them.
func Convert[T any](fields map[string]any, into T) error {
	if err := Check(fields); err != nil {
		return err
	}
	return runtime.DefaultUnstructuredConverter.FromUnstructured(fields, into)
}
