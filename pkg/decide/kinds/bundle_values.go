package kinds

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/manifest"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/podspec"
	"nave.dev/nave/pkg/text"
	"nave.dev/nave/pkg/variables"
)

const defaultValuesKey = "values.yaml"

// Values are the Helm values of a revision, before any override.
type Values struct {
	merged map[string]any
	// secret has those that came out of Secrets, document by document.
	secret []map[string]any
}

func (b bundle) hasValues() bool {
	return b.spec.Values != nil || len(b.spec.ValuesFrom) > 0 || slices.ContainsFunc(b.spec.Overrides, func(o v1alpha1.TargetedOverride) bool { return o.Values != nil })
}

func valuesSource(id v1alpha1.ResourceID, reference v1alpha1.ValuesReference) Source {
	source := coreSource(reference.Kind, cmp.Or(id.Namespace, reference.Namespace, names.SystemNamespace), reference.Name)
	source.DataOnly = true
	return source
}

// ValuesOf merges the valuesFrom and the values of content that has a HelmRelease. The error is a Problem.
func ValuesOf(id v1alpha1.ResourceID, reader *manifest.Reader, content assignment.RevisionContent) (values Values, err error) {
	for i, reference := range content.HelmRelease.ValuesFrom {
		document, err := readValues(reader, reference, valuesSource(id, reference).Among(content.Sources))
		if err == nil {
			values.merged, err = mergeValues(values.merged, document)
		}
		if err != nil {
			return Values{}, problemf(ReasonInvalidSpec, "valuesFrom[%d]: %v", i, err)
		}
		if reference.Kind == podspec.Secret {
			alone, _ := mergeValues(nil, document) // It has just been merged.
			values.secret = append(values.secret, alone)
		}
	}
	if values.merged, err = mergeValues(values.merged, content.HelmRelease.Values); err != nil {
		return Values{}, problemf(ReasonInvalidSpec, "values: %v", err)
	}
	return values, nil
}

// readValues returns nothing for an entry without a document, such as one that has only comments.
func readValues(reader *manifest.Reader, reference v1alpha1.ValuesReference, found []*unstructured.Unstructured) (document []byte, err error) {
	key, origin := cmp.Or(reference.Key, defaultValuesKey), reference.Kind+" "+reference.Name
	var entry string
	var has bool
	if len(found) > 0 {
		entry, has, _ = unstructured.NestedString(found[0].Object, "data", key)
	}
	if !has {
		return nil, fmt.Errorf("%s has no key %s; add it, or name another in key", origin, key)
	}
	data := []byte(entry)
	if reference.Kind == podspec.Secret {
		data, _ = base64.StdEncoding.DecodeString(entry) // The API server has encoded it.
	}
	document, err = reader.ReadOne(origin+", key "+key, bytes.NewReader(data))
	if errors.Is(err, manifest.ErrEmpty) {
		return nil, nil
	}
	return document, err
}

// For returns the values for one cluster as JSON. Variables are replaced last, so an override can do without one.
func (v Values) For(inputs Inputs) (_ json.RawMessage, err error) {
	merged := v.merged
	for _, override := range inputs.Overrides {
		if override.Values == nil {
			continue
		}
		if merged, err = mergeValues(merged, override.Values.Raw); err != nil {
			return nil, overrideProblem(override.Index, err)
		}
	}
	if merged, err = inputs.Variables.Map(merged, nil); err != nil {
		return nil, variableProblem(fmt.Errorf("values.%w", err))
	}
	return json.Marshal(merged)
}

// SecretFor returns the documents that came out of Secrets, as a cluster's chart sees their values.
func (v Values) SecretFor(inputs Inputs) (documents []json.RawMessage) {
	for _, document := range v.secret {
		documents = append(documents, text.JSON(document))
		// An override may do without a variable that the cluster lacks, which only a lenient expander gets past.
		for _, lenient := range []bool{false, true} {
			if expanded, err := (variables.Expander{Values: inputs.Variables.Values, Lenient: lenient, Grow: inputs.Variables.Grow}).Map(document, nil); err == nil {
				documents[len(documents)-1] = text.JSON(expanded)
				break
			}
		}
	}
	return documents
}

func mergeValues(base map[string]any, document []byte) (map[string]any, error) {
	var over map[string]any
	if len(document) > 0 && utiljson.Unmarshal(document, &over) != nil {
		return nil, errors.New("the values have to be a map")
	}
	return mergeMaps(base, over), nil
}

// mergeMaps merges as Helm merges values files: maps key by key, and anything else as a whole. A null stays, to remove the chart's default.
func mergeMaps(base, over map[string]any) map[string]any {
	merged := make(map[string]any, len(base)+len(over))
	maps.Copy(merged, base)
	for key, value := range over {
		below, bothMaps := merged[key].(map[string]any)
		if above, isMap := value.(map[string]any); isMap && bothMaps {
			value = mergeMaps(below, above)
		}
		merged[key] = value
	}
	return merged
}
