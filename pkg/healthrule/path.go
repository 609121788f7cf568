package healthrule

import (
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/jsonpath"
)

// Path finds a value in an object. It is not safe for concurrent use.
type Path struct {
	path *jsonpath.JSONPath
}

// ParsePath reads a JSON path, with or without kubectl's braces.
func ParsePath(source string) (Path, error) {
	if !strings.Contains(source, "{") {
		source = "{." + strings.TrimPrefix(strings.TrimPrefix(source, "$"), ".") + "}"
	}
	path := jsonpath.New("").AllowMissingKeys(true)
	return Path{path: path}, path.Parse(source)
}

// Lookup is like Find, but also reports whether the value exists, since it may be empty. A null counts as missing.
func (p Path) Lookup(object *unstructured.Unstructured) (value string, found bool) {
	results, _ := p.path.FindResults(object.Object)
	for _, matches := range results {
		for _, match := range matches {
			found = found || (match.IsValid() && match.Interface() != nil)
		}
	}
	return p.Find(object), found
}

// Find returns the value as text, or "" if the object lacks it.
func (p Path) Find(object *unstructured.Unstructured) string {
	var value strings.Builder
	if err := p.path.Execute(&value, object.Object); err != nil {
		return ""
	}
	return value.String()
}
