package typecheck

import (
	"cmp"
	"fmt"
	"reflect"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// repeatedKeys warns of the elements of a list that repeat an earlier element's key. An API server accepts most such lists.
func (in *inspection) repeatedKeys(path string, elements []any, field reflect.StructField) {
	keyName := field.Tag.Get("patchMergeKey")
	if keyName == "" {
		return
	}
	outcome := "remove one of them"
	if field.Type == reflect.TypeFor[[]corev1.EnvVar]() {
		outcome = "the last one wins"
	}
	seen := map[string]int{}
	for i, element := range elements {
		entries, _ := element.(map[string]any)
		key := keyOf(entries, keyName)
		if earlier, repeated := seen[key]; repeated && key != "" {
			in.Warnings = append(in.Warnings, fmt.Sprintf("%s[%d] repeats the %s %s of %s[%d]: %s",
				path, i, keyName, in.hidden(key), path[strings.LastIndex(path, ".")+1:], earlier, outcome))
		}
		seen[key] = i
	}
}

// keyOf returns "" for an element without a key. Some keys have a second part, which the Go types' tags do not name.
func keyOf(entries map[string]any, keyName string) string {
	if entries[keyName] == nil {
		return ""
	}
	switch keyName {
	case "port", "containerPort":
		protocol, _ := entries["protocol"].(string)
		return fmt.Sprintf("%v/%s", entries[keyName], cmp.Or(protocol, string(corev1.ProtocolTCP)))
	case "topologyKey":
		return fmt.Sprintf("%v (%v)", entries[keyName], entries["whenUnsatisfiable"])
	}
	return fmt.Sprint(entries[keyName])
}
