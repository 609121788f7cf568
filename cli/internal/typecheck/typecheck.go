// Package typecheck compares manifests with Kubernetes' own Go types, to foresee what an API server would refuse or warn of.
//
// Only the commands use it. The hub leaves the verdict to each cluster, whose types may be newer than this build's.
package typecheck

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation"

	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/catalog"
	"nave.dev/nave/pkg/gotype"
	"nave.dev/nave/pkg/kube"
)

// Findings are sentences that each name a field, and quote no value of a confidential object.
type Findings struct {
	// Faults are what every API server refuses.
	Faults []string
	// Warnings are of repeated keys in lists, and of fields that may be from a newer Kubernetes.
	Warnings []string
}

// Inspect checks all of a built-in object, and the metadata of any other.
func Inspect(object *unstructured.Unstructured) Findings {
	in := inspection{confidential: assignment.Confidential(object)}
	kind := object.GroupVersionKind()
	if typed, known := kube.Scheme.AllKnownTypes()[kind]; known && !catalog.IsCustom(kind.Group) {
		in.value("", object.Object, typed)
	} else {
		in.value("metadata", object.Object["metadata"], reflect.TypeFor[metav1.ObjectMeta]())
	}
	return in.Findings
}

// FaultsAs lists the values of a JSON document that do not fit a type.
func FaultsAs[T any](document []byte) []string {
	var value any
	if err := utiljson.Unmarshal(document, &value); err != nil {
		return []string{err.Error()}
	}
	var in inspection
	in.value("", value, reflect.TypeFor[T]())
	return in.Faults
}

// inspection walks an object itself, because a decoder stops at the first fault, and names no field for a bad quantity.
type inspection struct {
	Findings
	confidential bool
}

func (in *inspection) value(path string, value any, typed reflect.Type) {
	for typed.Kind() == reflect.Pointer {
		typed = typed.Elem()
	}
	entries, isMap := value.(map[string]any)
	elements, isList := value.([]any)
	switch plain := gotype.Plain(typed); {
	case value == nil:
	case plain && isMap && typed.Kind() == reflect.Struct:
		in.fields(path, entries, typed)
	case plain && isMap && typed.Kind() == reflect.Map:
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			in.value(fmt.Sprintf("%s[%s]", path, in.mapKey(key)), entries[key], typed.Elem())
		}
	case plain && isList && typed.Kind() == reflect.Slice:
		for i, element := range elements {
			in.value(fmt.Sprintf("%s[%d]", path, i), element, typed.Elem())
		}
	case !gotype.Decodes(value, typed):
		in.Faults = append(in.Faults, path+" "+misfit(value, typed))
	}
}

func (in *inspection) fields(path string, entries map[string]any, typed reflect.Type) {
	known := gotype.Fields(typed)
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		field, isKnown := known[name]
		if !isKnown {
			in.unknownField(path, name, known)
			continue
		}
		in.value(below(path, name), entries[name], field.Type)
		if elements, isList := entries[name].([]any); isList {
			in.repeatedKeys(below(path, name), elements, field)
		}
	}
}

func (in *inspection) unknownField(path, name string, known map[string]reflect.StructField) {
	advice := "check its spelling and indentation, since a cluster refuses it unless its Kubernetes is newer"
	if in.confidential {
		advice += "; its name is hidden, since it may be a value that lacks its quotes"
	}
	shown := in.hidden(name)
	for candidate := range known {
		if strings.EqualFold(candidate, name) {
			shown, advice = name, "write it as "+candidate
		}
	}
	in.Warnings = append(in.Warnings, fmt.Sprintf("%s is an unknown field: %s", below(path, shown), advice))
}

// mapKey hides a key that is not valid in a Secret, because a typo such as {key:value} turns a value into a key.
func (in *inspection) mapKey(key string) string {
	if len(validation.IsConfigMapKey(key)) > 0 {
		return in.hidden(key)
	}
	return key
}

func (in *inspection) hidden(text string) string {
	if in.confidential {
		return "(hidden)"
	}
	return text
}

func below(path, name string) string {
	return strings.TrimPrefix(path+"."+name, ".")
}
