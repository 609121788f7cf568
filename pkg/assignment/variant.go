package assignment

import (
	"encoding/json"
	"strconv"
	"strings"

	"nave.dev/nave/pkg/text"
)

// Variant names one rendering of a revision, which many clusters may share. It is Inputs as text: the indexes of the overrides,
// separated by commas, and then, if there are other inputs, a space and those as JSON. It is empty for the revision as it is written.
type Variant string

// Inputs is all of a cluster that its rendering of one revision depends on.
type Inputs struct {
	// Overrides has the indexes of those that apply.
	Overrides []int `json:"-"`
	// Variables has those that the revision uses and the cluster sets, by name. It is nil if the revision uses none.
	Variables map[string]json.RawMessage `json:"variables,omitzero"`
	// Cluster is set for a chart, whose lookups and made-up values are one cluster's own.
	Cluster string `json:"cluster,omitempty"`
	// Capabilities is a hash of that cluster's version of Kubernetes and its APIs.
	Capabilities string `json:"capabilities,omitempty"`
}

// Variant encodes the inputs.
func (in Inputs) Variant() Variant {
	indexes := make([]string, len(in.Overrides))
	for i, index := range in.Overrides {
		indexes[i] = strconv.Itoa(index)
	}
	variant := strings.Join(indexes, ",")
	if in.Variables != nil || in.Cluster != "" {
		variant += " " + string(text.JSON(in))
	}
	return Variant(variant)
}

// Inputs decodes the variant.
func (v Variant) Inputs() (in Inputs, valid bool) {
	indexes, others, hasOthers := strings.Cut(string(v), " ")
	if hasOthers && json.Unmarshal([]byte(others), &in) != nil {
		return Inputs{}, false
	}
	for field := range strings.FieldsFuncSeq(indexes, func(r rune) bool { return r == ',' }) {
		index, err := strconv.Atoi(field)
		if err != nil || index < 0 {
			return Inputs{}, false
		}
		in.Overrides = append(in.Overrides, index)
	}
	return in, true
}
