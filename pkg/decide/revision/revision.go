// Package revision names a resource's content, and renders it for clusters. It is pure: package gather reads the content
// from the hub, and package history stores it.
package revision

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/decide/placement"
)

// ReasonUnreadable means that a stored revision is lost or damaged.
const ReasonUnreadable = "HistoryUnreadable"

const (
	nameDigits = 10
	// maxResident is the most content that a revision keeps in memory between decisions. Without a limit, many small
	// resources could each hold a copy of the same large sources.
	maxResident = 128 << 10
)

// Revision is one version of a resource's content. A decision only reads it. It is not safe for concurrent use.
type Revision struct {
	// Name is the hash of the content.
	Name string
	// Number rises with each revision that becomes the newest. It is zero before the revision is stored.
	Number  int64
	Created time.Time
	// Demand is what the resource asked for when this revision was last the newest.
	Demand assignment.Demand
	// Origin is set if some of the content was fetched.
	Origin *assignment.Origin
	// Payload is the content as it is stored.
	Payload v1alpha1.Payload

	// Content is nil until it is loaded, and again after Shed if it is large. Unreadable says why loading it has just failed.
	Content    *assignment.RevisionContent
	Unreadable *kinds.Problem
	// Rendered has the variants that have been rendered so far. It is nil until the content has been loaded once.
	Rendered map[assignment.Variant]Rendered

	// overrides says which clusters each override is for. bytes is the size of the encoded content.
	overrides []placement.Matcher
	bytes     int
	chart     bool
}

// History is a resource's stored revisions, the newest first.
type History []*Revision

// Get returns nil for a revision that is not kept.
func (h History) Get(name string) *Revision {
	if i := slices.IndexFunc(h, func(r *Revision) bool { return r.Name == name }); i >= 0 {
		return h[i]
	}
	return nil
}

// Latest returns the last revision that was valid, or nil.
func (h History) Latest() *Revision {
	if len(h) == 0 {
		return nil
	}
	return h[0]
}

// New names content, whose sources must be sorted. Its error is a Problem.
func New(id v1alpha1.ResourceID, content assignment.RevisionContent) (*Revision, error) {
	encoded, err := Encode(id, content)
	if err != nil {
		return nil, err
	}
	payload := encoded.Payload
	r := &Revision{Name: assignment.PayloadDigest(&payload)[:nameDigits], Payload: payload}
	return r, r.SetContent(content, encoded.Bytes())
}

// Encode returns a revision's content as it is stored. Its error is a Problem.
func Encode(id v1alpha1.ResourceID, content assignment.RevisionContent) (encoded assignment.Encoded, err error) {
	spec, err := json.Marshal(content)
	if err == nil {
		encoded, err = assignment.Encode(assignment.RevisionsOf(id), assignment.Content{Spec: spec, Objects: content.Sources})
	}
	if err != nil {
		return encoded, &kinds.Problem{Reason: kinds.ReasonInvalidManifest, Message: err.Error()}
	}
	return encoded, nil
}

// SetContent gives the revision its content, which takes so many bytes when encoded. Its error is a Problem.
func (r *Revision) SetContent(content assignment.RevisionContent, bytes int) (err error) {
	overrides := make([]placement.Matcher, len(content.Overrides))
	for i, override := range content.Overrides {
		if overrides[i], err = placement.NewMatcher(override.Match); err != nil {
			return &kinds.Problem{Reason: kinds.ReasonInvalidOverride, Message: fmt.Sprintf("overrides[%d]: %v", i, err)}
		}
	}
	r.Content, r.overrides, r.bytes, r.chart = &content, overrides, bytes, content.HelmRelease != nil
	if r.Rendered == nil {
		r.Rendered = map[assignment.Variant]Rendered{}
	}
	return nil
}

// IsChart reports whether a chart makes the revision's objects. The content must have been loaded once.
func (r *Revision) IsChart() bool {
	return r.chart
}

// VariantFor says which of a cluster's inputs the revision depends on. The content must have been loaded once.
func (r *Revision) VariantFor(cluster *placement.Cluster) assignment.Variant {
	var inputs assignment.Inputs
	for i, matcher := range r.overrides {
		if matcher.Matches(cluster) {
			inputs.Overrides = append(inputs.Overrides, i)
		}
	}
	if len(r.Demand.Variables) > 0 {
		inputs.Variables = cluster.Variables(r.Demand.Variables)
	}
	if r.chart {
		inputs.Cluster, inputs.Capabilities = cluster.Name, cluster.Capabilities
	}
	return inputs.Variant()
}

// Shed frees the rendered payloads and, if it is large, the content. What is known about each variant stays. Shed returns
// false if the content is needed from its sources again: it was large, and is not stored or was found damaged.
func (r *Revision) Shed() (usable bool) {
	for variant, rendered := range r.Rendered {
		rendered.Payload = nil
		r.Rendered[variant] = rendered
	}
	stored := r.Number > 0 && r.Unreadable == nil
	r.Unreadable = nil
	if r.bytes <= maxResident {
		return true
	}
	r.Content = nil
	return stored
}

// Unload frees all that was loaded or rendered of a stored revision.
func (r *Revision) Unload() {
	r.Content, r.Rendered, r.overrides = nil, nil, nil
}
