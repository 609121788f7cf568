package manifest

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"nave.dev/nave/pkg/variables"
)

var errTemplate = errors.New("an unrendered template: render it first, as with `helm template`")

var (
	// placeholder is what Helm, Jinja and envsubst replace.
	placeholder = regexp.MustCompile(`\{\{|\{%|\$\{`)

	// helmPlaceholder is told apart from the templates that Argo, Kyverno and others expand at run time.
	helmPlaceholder = regexp.MustCompile(`\{\{[^}]*(\.Values\.|\.Release\.|\.Chart\.)|\{\{-? *include "`)

	// bareTemplate is a line in which a placeholder starts the line, a value or an item, outside quotes.
	bareTemplate = regexp.MustCompile(`^([\s-]*[^\s"'#]+:\s+|\s*-\s+)?\{[{%]`)
)

// plainFields take names and quantities, never free text, wherever a built-in kind has them.
var plainFields = sets.New(
	"apiVersion", "kind", "name", "generateName", "namespace", "image", "imagePullPolicy", "serviceAccountName",
	"serviceName", "secretName", "claimName", "storageClassName", "ingressClassName", "priorityClassName", "host", "hosts",
	"replicas", "port", "targetPort", "containerPort", "cpu", "memory", "storage", "schedule", "type", "mountPath",
	"labels", "matchLabels", "selector", "nodeSelector",
)

// textFields take anything, such as an alert rule or another tool's template.
var textFields = sets.New("annotations", "data", "stringData", "binaryData", "managedFields", "status", "openAPIV3Schema")

// findTemplate returns the path of a field that holds a placeholder where none can be meant, or "".
func findTemplate(kind schema.GroupKind, content map[string]any) string {
	identity := map[string]any{"apiVersion": content["apiVersion"], "kind": content["kind"], "metadata": content["metadata"]}
	if path := searchTemplate(identity, placeholder, false); path != "" || kind == secretGroupKind {
		return strings.TrimPrefix(path, ".")
	}
	pattern := helmPlaceholder
	if isBuiltIn(kind) {
		pattern = placeholder
	}
	return strings.TrimPrefix(searchTemplate(content, pattern, false), ".")
}

// searchTemplate returns the path that sorts first, so that the same input always gets the same error.
func searchTemplate(value any, pattern *regexp.Regexp, plain bool) (path string) {
	switch value := value.(type) {
	case string:
		if plain && strings.Contains(value, "{") && pattern.MatchString(variables.Mask(value)) {
			return "."
		}
	case []any:
		for i, element := range value {
			if below := searchTemplate(element, pattern, plain); below != "" {
				return fmt.Sprintf("[%d]%s", i, strings.TrimSuffix(below, "."))
			}
		}
	case map[string]any:
		for key, element := range value {
			below := searchField(key, element, pattern, plain)
			if below == "" {
				continue
			}
			if below = "." + clip(key) + strings.TrimSuffix(below, "."); path == "" || below < path {
				path = below
			}
		}
	}
	return path
}

func searchField(key string, value any, pattern *regexp.Regexp, plain bool) string {
	text, isText := value.(string)
	switch {
	case textFields.Has(key):
		return ""
	case key == "value" && isText && !strings.Contains(text, "\n"):
		return searchTemplate(text, helmPlaceholder, true)
	}
	return searchTemplate(value, pattern, plain || plainFields.Has(key))
}
