package bundler

import (
	"encoding/json"
	"maps"
	"slices"

	"go.yaml.in/yaml/v2"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Formats encode documents for kubectl, by the name that -o takes.
var Formats = map[string]func([]*unstructured.Unstructured) ([]byte, error){"yaml": asYAML, "json": asJSON}

// asYAML writes with the library that kubectl reads with, so that it quotes just what kubectl would misread.
func asYAML(documents []*unstructured.Unstructured) ([]byte, error) {
	var text []byte
	for _, document := range documents {
		encoded, err := yaml.Marshal(sorted(document.Object))
		if err != nil {
			return nil, err
		}
		text = append(append(text, "---\n"...), encoded...)
	}
	return text, nil
}

// sorted sorts the keys of each map. The library's own sorting is not stable for keys that mix letters and digits.
func sorted(value any) any {
	switch value := value.(type) {
	case map[string]any:
		entries := make(yaml.MapSlice, 0, len(value))
		for _, key := range slices.Sorted(maps.Keys(value)) {
			entries = append(entries, yaml.MapItem{Key: key, Value: sorted(value[key])})
		}
		return entries
	case []any:
		elements := make([]any, len(value))
		for i, element := range value {
			elements[i] = sorted(element)
		}
		return elements
	}
	return value
}

// asJSON writes one value, as kubectl does: a List if there are several documents.
func asJSON(documents []*unstructured.Unstructured) ([]byte, error) {
	content := documents[0].Object
	if len(documents) > 1 {
		content = map[string]any{"apiVersion": "v1", "kind": "List", "items": documents}
	}
	text, err := json.MarshalIndent(content, "", "    ")
	return append(text, '\n'), err
}
