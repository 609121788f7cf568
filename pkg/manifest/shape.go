package manifest

import (
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// itemsOf returns the items of a List or a typed list. A custom resource whose kind ends in List has a name, and
// either no items or a spec.
func itemsOf(content map[string]any) (items []any, isList bool) {
	kind, _ := content["kind"].(string)
	if !strings.HasSuffix(kind, "List") {
		return nil, false
	}
	value, hasItems := content["items"]
	items, isArray := value.([]any)
	if value != nil && !isArray {
		return nil, false
	}
	if kind == "List" {
		return items, hasItems
	}
	named := child(content, "metadata")["name"] != nil
	return items, hasItems && (!named || content["spec"] == nil)
}

// inheritType gives an item of a typed list the type that an API server leaves out.
func inheritType(item any, list map[string]any) {
	content, isMap := item.(map[string]any)
	listKind, _ := list["kind"].(string)
	kind := strings.TrimSuffix(listKind, "List")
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

func notAnObject(value any) error {
	switch value := value.(type) {
	case []any:
		return errors.New(`this is an array, not a Kubernetes object: separate objects with "---", or put them in a List's items`)
	case string:
		if placeholder.MatchString(value) {
			return errTemplate
		}
	}
	return errors.New("this is text or a number, not a Kubernetes object")
}

// checkShape makes sure of what everything else takes for granted: a type, a name, and no template.
func checkShape(content map[string]any) error {
	if content["apiVersion"] == nil && content["kind"] == nil {
		return errors.New("no apiVersion and no kind: this is not a Kubernetes object")
	}
	for _, field := range []string{"apiVersion", "kind"} {
		if text, _ := content[field].(string); text == "" {
			return fmt.Errorf("%s is missing, or is not text", field)
		}
	}
	apiVersion, _ := content["apiVersion"].(string)
	kind, _ := content["kind"].(string)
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
	return checkName(kind, child(content, "metadata"))
}

func checkName(kind string, metadata map[string]any) error {
	named := false
	for _, field := range []string{"name", "generateName", "namespace"} {
		text, isText := metadata[field].(string)
		if !isText && metadata[field] != nil {
			return fmt.Errorf("%s: metadata.%s is not text: put it in quotes", clip(kind), field)
		}
		named = named || (text != "" && field != "namespace")
	}
	if !named {
		return fmt.Errorf("%s has no metadata.name", clip(kind))
	}
	return nil
}
