package main

import (
	"cmp"
	"math"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// untrusted names, by kind, the field that the hub reads into Go types although others write times or quantities into it.
var untrusted = map[string]string{"Assignment": "status", "SpokeCluster": "status", "FleetQuota": "spec"}

const (
	// Kubernetes' own pattern takes 1e1.5, which does not parse, and exponents that take for ever to.
	quantityPattern = `^[+-]?[0-9]{1,40}(\.[0-9]{1,9})?([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$`
	// The format date-time takes lower case, and zones that Go does not.
	timePattern = `^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]{1,9})?Z$`
)

// tighten makes a schema refuse what its Go type cannot decode. One such value would fail every list of its kind, and so
// blind the hub to all clusters.
func tighten(schema *apiextensionsv1.JSONSchemaProps) {
	switch {
	case schema.XIntOrString && strings.Contains(schema.Pattern, "KMGTPE"):
		schema.Pattern = quantityPattern
	case schema.Format == "date-time":
		schema.Pattern = timePattern
	case schema.Format == "int32":
		schema.Minimum, schema.Maximum = cmp.Or(schema.Minimum, new(float64(math.MinInt32))), cmp.Or(schema.Maximum, new(float64(math.MaxInt32)))
	}
	for name, child := range schema.Properties {
		tighten(&child)
		schema.Properties[name] = child
	}
	if schema.Items != nil && schema.Items.Schema != nil {
		tighten(schema.Items.Schema)
	}
	if schema.AdditionalProperties != nil && schema.AdditionalProperties.Schema != nil {
		tighten(schema.AdditionalProperties.Schema)
	}
}
