// Package gotype reads what Kubernetes' Go types say about the fields of a manifest.
package gotype

import (
	"encoding/json"
	"maps"
	"reflect"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	kjson "sigs.k8s.io/json"
)

// BuiltIn has the kinds that client-go has clients for. Its own scheme is not used, since Helm's packages add CRDs to that.
var BuiltIn = func() *runtime.Scheme {
	builtIn := runtime.NewScheme()
	utilruntime.Must(scheme.AddToScheme(builtIn))
	return builtIn
}()

var fieldsByType sync.Map

// Fields returns a struct's fields by their names in JSON, with those of the structs that it has inline. Callers share the map.
func Fields(typed reflect.Type) map[string]reflect.StructField {
	if known, found := fieldsByType.Load(typed); found {
		return known.(map[string]reflect.StructField)
	}
	fields := map[string]reflect.StructField{}
	for field := range typed.Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
			fields[name] = field
		} else if field.Anonymous && field.Type.Kind() == reflect.Struct {
			maps.Copy(fields, Fields(field.Type))
		}
	}
	fieldsByType.Store(typed, fields)
	return fields
}

// Plain reports whether a type is decoded field by field, or item by item. A quantity, for one, has a decoder of its own.
func Plain(typed reflect.Type) bool {
	return !reflect.PointerTo(typed).Implements(reflect.TypeFor[json.Unmarshaler]())
}

// Decodes asks the decoder that an API server uses whether a value fits a type. Its error is dropped, since that may quote the value.
func Decodes(value any, typed reflect.Type) bool {
	encoded, err := json.Marshal(value)
	return err == nil && kjson.UnmarshalCaseSensitivePreserveInts(encoded, reflect.New(typed).Interface()) == nil
}
