package kinds

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/manifest"
	"nave.dev/nave/pkg/text"
	"nave.dev/nave/pkg/variables"
)

// maxVariables bounds the different variables of one resource, whose names its demand stores.
const maxVariables = 200

// noCluster reads content as it is for no cluster in particular.
var noCluster = variables.Expander{Lenient: true}

// VariablesOf names the variables that content may use on some cluster. met has those that its rendering without overrides has met,
// which also sees into compressed and encoded sources.
func VariablesOf(content assignment.RevisionContent, met map[string]bool) ([]string, error) {
	names := slices.Concat(slices.Collect(maps.Keys(met)), variables.Names(string(text.JSON(content))))
	for _, source := range content.Sources {
		names = append(names, variables.Names(string(text.JSON(source.Object["data"])))...)
	}
	slices.Sort(names)
	if names = slices.Compact(names); len(names) > maxVariables {
		return nil, problemf(ReasonInvalidSpec, "%d different variables are over the limit of %d", len(names), maxVariables)
	}
	return names, nil
}

// variableProblem tells a fault of one cluster's variables from a fault of the content.
func variableProblem(err error) *Problem {
	switch fault, ofCluster := errors.AsType[*variables.ClusterError](err); {
	case !ofCluster:
		return problemf(ReasonInvalidManifest, "%v", err)
	case fault.Misfit:
		return problemf(ReasonInvalidVariable, "%v", err)
	}
	return problemf(ReasonMissingVariable, "%v", err)
}

// expandObjects replaces each object that has variables by a copy that has their values.
func expandObjects(expander variables.Expander, objects []manifest.Object) error {
	for i, object := range objects {
		expanded, err := expander.Object(object.Unstructured)
		if err != nil {
			return variableProblem(fmt.Errorf("%s: %w", assignment.RefOf(object.Unstructured), err))
		}
		objects[i].Unstructured = expanded
	}
	return nil
}

// expandSpec expands a JSON document of some Go type, but for its manifests, which are expanded once they have been read.
func expandSpec(expander variables.Expander, document []byte, typed reflect.Type) ([]byte, error) {
	var fields map[string]any
	if !variables.In(string(document)) || utiljson.Unmarshal(document, &fields) != nil {
		return document, nil //nolint:nilerr // The caller's own decoding says what is wrong.
	}
	manifests, hasManifests := fields["manifests"]
	delete(fields, "manifests")
	fields, err := expander.Map(fields, typed)
	if err != nil {
		return nil, err
	}
	if hasManifests {
		fields["manifests"] = manifests
	}
	return json.Marshal(fields)
}

// decodeSample decodes a document that further overrides may still change, so that a missing variable is no fault yet.
func decodeSample[T any](expander variables.Expander, document []byte, into T) error {
	expanded, err := expandSpec(variables.Expander{Values: expander.Values, Lenient: true, Grow: expander.Grow}, document, reflect.TypeOf(into).Elem())
	if err != nil {
		return err
	}
	return decodeStrictly(expanded, into)
}
