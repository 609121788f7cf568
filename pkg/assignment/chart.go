package assignment

import (
	"encoding/json"

	corev1 "k8s.io/api/core/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/names"
)

// AnnotationOrigin holds a ControllerRevision's Origin.
const AnnotationOrigin = "nave.dev/origin"

// Origin says where a revision's fetched content came from. It is no part of the revision's hash, since many commits have the same content.
type Origin struct {
	// Address is a hash of what was asked for.
	Address string `json:"address"`
	// Version is a chart's version, or a commit.
	Version string `json:"version"`
	Digest  string `json:"digest"`
}

// HelmRelease is how a revision installs its chart, whose archive is among the revision's sources.
type HelmRelease struct {
	Name       string                     `json:"name"`
	Namespace  string                     `json:"namespace"`
	SkipCRDs   bool                       `json:"skipCRDs,omitempty"`
	Values     json.RawMessage            `json:"values,omitempty"`
	ValuesFrom []v1alpha1.ValuesReference `json:"valuesFrom,omitempty"`
}

// ChartRecord is what the hub notes of a chart's rendering for one cluster, so that a restart need not render it again.
type ChartRecord struct {
	// Data is what may hold data in this rendering alone.
	Data Data `json:"data,omitzero"`
	// Refreshed is set if the chart has failed, looked something up or made a value up. It is the request to refresh that was the latest then.
	Refreshed *string `json:"refreshed,omitempty"`
	// MadeUp names the templates that have made values up without a lookup.
	MadeUp []string `json:"madeUp,omitempty"`
}

// Outdated reports whether a later request to refresh has asked for new lookups. The record may be nil.
func (r *ChartRecord) Outdated(refresh string) bool {
	return r != nil && r.Refreshed != nil && *r.Refreshed != refresh
}

// Lookup is one call of a chart's function lookup. With no name, it asks for a list.
type Lookup struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name,omitempty"`
}

// Answer is what a cluster has for a Lookup.
type Answer struct {
	Lookup `json:",inline"`
	// Found is absent if the cluster has nothing, or nothing that the bundle may see.
	Found json.RawMessage `json:"found,omitempty"`
}

// The limits of a chart's lookups on one cluster.
const (
	MaxLookups     = 200
	MaxAnswerBytes = 2 << 20
)

// ChartInputs is what a chart's rendering for one cluster depends on besides its Variant. It is secret.
type ChartInputs struct {
	Answers []Answer `json:"answers,omitempty"`
	// MadeUp has what each call of a function such as randAlphaNum has returned, by a hash of its template, its arguments and
	// its place among equal calls.
	MadeUp map[string]json.RawMessage `json:"madeUp,omitempty"`
}

// ChartInputsType is the type of the Secret in a cluster's mailbox that has its ChartInputs, as gzipped JSON.
const ChartInputsType corev1.SecretType = "nave.dev/chart-inputs"

const (
	// ChartInputsKey is that Secret's one key.
	ChartInputsKey = "inputs.json.gz"
	// LabelInputsOf holds the owner ID of the bundle.
	LabelInputsOf = "nave.dev/inputs-of"
)

// ChartInputsName names that Secret.
func ChartInputsName(id v1alpha1.ResourceID) string {
	return "nave-inputs-" + names.OwnerID(id)
}
