package variables

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/intstr"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"nave.dev/nave/pkg/gotype"
)

// Expander replaces the variables in string values, once. It leaves its input as it is, and shares with it what has no variable.
type Expander struct {
	Values Values
	// Lenient is for looking at content without a cluster. A missing variable then stays as it is written, except in a field that
	// takes no text, which gets the default or a stand-in.
	Lenient bool
	// Used, if set, gains the name of each variable that is met.
	Used map[string]bool
	// Grow, if set, is told of each value before it is put in, and may refuse it.
	Grow func(value json.RawMessage) error
}

// wellKnown has the types of the fields that mean the same in custom resources as in Kubernetes' own kinds.
var wellKnown = map[string]reflect.Type{
	"metadata": reflect.TypeFor[metav1.ObjectMeta](), "env": reflect.TypeFor[[]corev1.EnvVar](),
	"labels": textMap, "annotations": textMap, "matchLabels": textMap, "nodeSelector": textMap,
}

var textMap = reflect.TypeFor[map[string]string]()

// field is what is known of the place that a value has.
type field struct {
	path string
	// typed is nil if the field may take anything. ofObject says that the fields below may then be wellKnown ones.
	typed    reflect.Type
	ofObject bool
}

// Object expands a Kubernetes object.
func (e Expander) Object(object *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	if !mentions(object.Object) {
		return object, nil
	}
	expanded, err := e.entries(object.Object, field{typed: gotype.BuiltIn.AllKnownTypes()[object.GroupVersionKind()], ofObject: true})
	return &unstructured.Unstructured{Object: expanded}, err
}

// Map expands a decoded document of a Go type, or of none, such as Helm values.
func (e Expander) Map(document map[string]any, typed reflect.Type) (map[string]any, error) {
	return e.entries(document, field{typed: typed})
}

func mentions(value any) bool {
	switch value := value.(type) {
	case string:
		return In(value)
	case []any:
		return slices.ContainsFunc(value, mentions)
	case map[string]any:
		for _, element := range value {
			if mentions(element) {
				return true
			}
		}
	}
	return false
}

func (f field) below(key string) field {
	below := field{path: strings.TrimPrefix(f.path+"."+key, "."), ofObject: f.ofObject}
	switch {
	case f.is(reflect.Struct):
		below.typed = gotype.Fields(f.typed)[key].Type
	case f.is(reflect.Map):
		below.typed = f.typed.Elem()
	case f.ofObject:
		below.typed = wellKnown[key]
	}
	return below
}

func (f field) is(kind reflect.Kind) bool {
	return f.typed != nil && f.typed.Kind() == kind && gotype.Plain(f.typed)
}

func (e Expander) value(value any, at field) (any, error) {
	for at.typed != nil && at.typed.Kind() == reflect.Pointer {
		at.typed = at.typed.Elem()
	}
	switch value := value.(type) {
	case map[string]any:
		return e.entries(value, at)
	case []any:
		return e.items(value, at)
	}
	text, _ := value.(string)
	expanded, err := e.scalar(text, at.typed)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", at.path, err)
	}
	return expanded, nil
}

// entries goes by key, so that the same input always gets the same error.
func (e Expander) entries(entries map[string]any, at field) (map[string]any, error) {
	expanded := maps.Clone(entries)
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		if !mentions(entries[key]) {
			continue
		}
		value, err := e.value(entries[key], at.below(key))
		if err != nil {
			return nil, err
		}
		expanded[key] = value
		if value == nil && at.typed != nil {
			delete(expanded, key)
		}
	}
	return expanded, nil
}

func (e Expander) items(items []any, at field) (_ []any, err error) {
	expanded := slices.Clone(items)
	for i, item := range items {
		below := field{path: fmt.Sprintf("%s[%d]", at.path, i), ofObject: at.ofObject}
		if at.is(reflect.Slice) {
			below.typed = at.typed.Elem()
		}
		if mentions(item) {
			if expanded[i], err = e.value(item, below); err != nil {
				return nil, err
			}
		}
	}
	return expanded, nil
}

// scalar expands one string. If that is one whole variable, and its field is not known to be a string, it keeps the variable's type.
func (e Expander) scalar(text string, typed reflect.Type) (any, error) {
	if typed != nil && typed.Kind() == reflect.String {
		return e.text(text)
	}
	whole, isWhole := parse(text)
	if !isWhole {
		expanded, err := e.text(text)
		if e.Lenient && typed != nil && !gotype.Decodes(expanded, typed) {
			return standIn(typed), err
		}
		return expanded, err
	}
	value, isSet, err := e.find(whole.name)
	switch fits := func(value any) bool { return typed == nil || gotype.Decodes(value, typed) }; {
	case err != nil:
		return nil, err
	case isSet && fits(value):
		return value, nil
	case isSet && !e.Lenient:
		return nil, &ClusterError{Name: whole.name, Misfit: true}
	case whole.hasFallback && fits(Scalar(whole.fallback)):
		return Scalar(whole.fallback), nil
	case whole.hasFallback:
		return nil, errors.New("the variable's default is not a value that the field takes")
	case !e.Lenient:
		return nil, &ClusterError{Name: whole.name}
	case typed == nil:
		return text, nil
	}
	return standIn(typed), nil
}

// standIn is 1 for a number, which is a valid count and a valid port. Any other field is left out.
func standIn(typed reflect.Type) any {
	if reflect.Zero(typed).CanInt() || typed == reflect.TypeFor[intstr.IntOrString]() {
		return int64(1)
	}
	return nil
}

func (e Expander) text(text string) (_ string, err error) {
	expanded := token.ReplaceAllStringFunc(text, func(found string) (replacement string) {
		if err == nil {
			replacement, err = e.replacement(found)
		}
		return replacement
	})
	return expanded, err
}

func (e Expander) replacement(found string) (string, error) {
	if found == escape {
		return opening, nil
	}
	used, valid := parse(found)
	if !valid {
		return "", errSyntax
	}
	value, isSet, err := e.find(used.name)
	switch text, isText := value.(string); {
	case err != nil || isText:
		return text, err
	case isSet:
		return string(e.Values[used.name]), nil
	case e.Lenient:
		return found, nil
	case used.hasFallback:
		return used.fallback, nil
	}
	return "", &ClusterError{Name: used.name}
}

func (e Expander) find(name string) (value any, isSet bool, err error) {
	if e.Used != nil {
		e.Used[name] = true
	}
	encoded, isSet := e.Values[name]
	if isSet && e.Grow != nil {
		err = e.Grow(encoded)
	}
	if isSet && err == nil {
		err = utiljson.Unmarshal(encoded, &value)
	}
	return value, isSet, err
}
