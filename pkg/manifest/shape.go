package manifest

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"nave.dev/nave/pkg/variables"
)

// itemsOf returns the items of a List or a typed list. A custom resource whose kind ends in List has a name, and
// either no items or a spec.
func itemsOf(content map[string]any) (items []any, isList bool) {
	kind := textAt(content, "kind")
	value, hasItems := content["items"]
	items, isArray := value.([]any)
	if !strings.HasSuffix(kind, "List") || !hasItems || (value != nil && !isArray) {
		return nil, false
	}
	return items, kind == "List" || child(content, "metadata")["name"] == nil || content["spec"] == nil
}

// inheritType gives an item of a typed list the type that an API server leaves out.
func inheritType(item any, list map[string]any) {
	content, isMap := item.(map[string]any)
	kind := strings.TrimSuffix(textAt(list, "kind"), "List")
	if !isMap || kind == "" {
		return
	}
	if content["kind"] == nil {
		content["kind"] = kind
	}
	if content["apiVersion"] == nil && content["kind"] == kind {
		content["apiVersion"] = list["apiVersion"]
	}
}

// checkShape makes sure of what all other code assumes: a map with a type, a name, and no template.
func checkShape(value any) error {
	content, isMap := value.(map[string]any)
	_, isArray := value.([]any)
	switch text, _ := value.(string); {
	case isArray:
		return errors.New(`this is an array, not a Kubernetes object: separate objects with "---", or put them in a List's items`)
	case placeholder.MatchString(text):
		return errTemplate
	case !isMap:
		return errors.New("this is text or a number, not a Kubernetes object")
	case content["apiVersion"] == nil && content["kind"] == nil:
		return errors.New("no apiVersion and no kind: this is not a Kubernetes object")
	}
	for _, field := range []string{"apiVersion", "kind"} {
		if textAt(content, field) == "" {
			return fmt.Errorf("%s is missing, or is not text", field)
		}
	}
	apiVersion, kind := textAt(content, "apiVersion"), textAt(content, "kind")
	metadata := child(content, "metadata")
	if slices.ContainsFunc([]string{apiVersion, kind, textAt(metadata, "name"), textAt(metadata, "generateName"), textAt(metadata, "namespace")}, variables.In) {
		return errors.New("a variable cannot be in an apiVersion, a kind, a name or a namespace, since an object is the same one on every cluster")
	}
	version, err := schema.ParseGroupVersion(apiVersion)
	if path := findTemplate(version.WithKind(kind).GroupKind(), content); path != "" {
		return fmt.Errorf("%s: %w", path, errTemplate)
	}
	if err != nil || version.Version == "" {
		return fmt.Errorf("apiVersion %s is neither VERSION nor GROUP/VERSION", clip(apiVersion))
	}
	if version.Group == "kustomize.config.k8s.io" {
		return errors.New("this is a kustomization, not an object: pipe in the output of `kubectl kustomize`")
	}
	return checkName(kind, metadata)
}

func checkName(kind string, metadata map[string]any) error {
	for _, field := range []string{"name", "generateName", "namespace"} {
		if _, isText := metadata[field].(string); !isText && metadata[field] != nil {
			return fmt.Errorf("%s: metadata.%s is not text: put it in quotes", clip(kind), field)
		}
	}
	if textAt(metadata, "name") == "" && textAt(metadata, "generateName") == "" {
		return fmt.Errorf("%s has no metadata.name", clip(kind))
	}
	return nil
}
