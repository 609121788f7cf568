package revision

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/decide/placement"
	"nave.dev/nave/pkg/manifest"
	"nave.dev/nave/pkg/text"
	"nave.dev/nave/pkg/variables"
)

// Reasons why a chart does not render for one cluster.
const (
	ReasonChartFailed  = "ChartFailed"
	ReasonLookupFailed = "LookupFailed"
	// ReasonAwaitingCluster is no fault: the cluster has yet to tell what the chart asks of it.
	ReasonAwaitingCluster = "AwaitingCluster"
)

// MaxVariantBytes bounds the different payloads that the clusters' inputs make of one revision, since the hub holds them all until it
// has written them.
const MaxVariantBytes = 256 << 20

// Rendered is the result of rendering one variant of a revision. But for its Payload, it is small.
type Rendered struct {
	// Problem says why the variant does not render. OfCluster says that this concerns only the cluster, and RetryAt, if set, when
	// to try again. The fields after those are then empty.
	Problem   *kinds.Problem
	OfCluster bool
	RetryAt   time.Time

	// Digest is the payload's.
	Digest string
	// Payload is nil once the revision has been shed.
	Payload *assignment.Encoded
	// Bytes is the size of the payload.
	Bytes int
	// Units holds a hash of each unit's own content, for a kind that reports on its units one by one.
	Units map[string]string
	// Budgets are those of an App's components.
	Budgets []assignment.Budget
	Data    assignment.Data
	// Chart is set if a chart has made the payload.
	Chart *assignment.ChartRecord
}

// Broken reports whether a fault of one cluster may as well be one of the content, since the cluster has given all that was asked of it.
func (r Rendered) Broken() bool {
	return r.OfCluster && !slices.Contains([]string{kinds.ReasonMissingVariable, kinds.ReasonInvalidVariable, ReasonLookupFailed, ReasonAwaitingCluster}, r.Problem.Reason)
}

// Failed returns the result for a variant that does not render. A chart's objects depend on what the cluster reports, so a fault in
// them is that cluster's.
func (r *Revision) Failed(err error) Rendered {
	problem := cmp.Or(kinds.AsProblem(err), &kinds.Problem{Reason: kinds.ReasonInvalidManifest, Message: err.Error()})
	ofVariables := problem.Reason == kinds.ReasonMissingVariable || problem.Reason == kinds.ReasonInvalidVariable
	return Rendered{Problem: problem, OfCluster: ofVariables || (r.chart && problem.Reason != kinds.ReasonInvalidOverride)}
}

// Need is something that a decision has to know of a revision, and that is not loaded.
type Need struct {
	Revision *Revision
	// OverridesOnly asks only for the content, to learn which overrides there are. Otherwise Variant is to be rendered.
	OverridesOnly bool
	Variant       assignment.Variant
	// Payload asks to keep the rendered payload.
	Payload bool
	// Cluster is set for a chart. Newest then insists on fresh lookups: a rollback makes do with the hub's last answers if it has to.
	Cluster *placement.Cluster
	Newest  bool
	// Report changes as the cluster carries orders out, after which its lookups may find more.
	Report string
}

// Parsed is a revision's content, decoded once for all its variants. It takes many times the content's size in memory.
type Parsed struct {
	resource kinds.Resource
	revision *Revision
	// reader has counted the content against the limits of a bundle.
	reader   manifest.Reader
	template kinds.Template
	invalid  error
}

// Parse decodes a revision whose content is loaded. If that is invalid, each variant says so.
func Parse(resource kinds.Resource, revision *Revision, reader *manifest.Reader) *Parsed {
	template, err := resource.Parse(reader, *revision.Content)
	return &Parsed{resource: resource, revision: revision, reader: *reader, template: template, invalid: err}
}

// Of reports whether this is the content of a revision.
func (p *Parsed) Of(revision *Revision) bool {
	return p != nil && p.revision == revision
}

// Render renders and encodes a variant, and also returns its objects. chart is as in kinds.Inputs, and met, if set, gains the
// variables that are met. With a small reader, it may find the variant to be large: it then returns outgrown and nothing else,
// and the content has to be parsed with a full reader.
func (p *Parsed) Render(variant assignment.Variant, chart []byte, met map[string]bool) (_ Rendered, _ kinds.Rendering, outgrown bool) {
	var (
		reader    = p.reader
		rendering kinds.Rendering
		encoded   assignment.Encoded
	)
	inputs, err := p.revision.InputsOf(variant, &reader)
	inputs.Chart, inputs.Variables.Used = chart, met
	if err = cmp.Or(err, p.invalid); err == nil {
		rendering, err = p.template(&reader, inputs)
	}
	if reader.Outgrown() {
		return Rendered{}, kinds.Rendering{}, true
	}
	if err == nil && chart != nil {
		err = kinds.CheckDivided(p.revision.Demand, rendering.Content.Objects)
	}
	if err == nil {
		encoded, err = assignment.Encode(assignment.SharesOf(p.resource.ID()), rendering.Content)
	}
	if err != nil {
		return p.revision.Failed(err), rendering, false
	}
	return Rendered{
		Digest: assignment.PayloadDigest(&encoded.Payload), Payload: &encoded, Bytes: encoded.Bytes(),
		Units: rendering.Units, Budgets: rendering.Budgets, Data: kinds.DataOf(rendering.Content.Objects),
	}, rendering, false
}

// InputsOf checks a variant, since it may come from an Assignment's record. The reader counts what the variables add. The
// content must be loaded.
func (r *Revision) InputsOf(variant assignment.Variant, reader *manifest.Reader) (inputs kinds.Inputs, err error) {
	pinned, valid := variant.Inputs()
	overrides := r.Content.Overrides
	if !valid || slices.ContainsFunc(pinned.Overrides, func(index int) bool { return index >= len(overrides) }) {
		return inputs, &kinds.Problem{Reason: ReasonUnreadable, Message: fmt.Sprintf("revision %s has no overrides %s", r.Name, text.Clip(string(variant), 100))}
	}
	for _, index := range pinned.Overrides {
		inputs.Overrides = append(inputs.Overrides, kinds.Override{TargetedOverride: overrides[index], Index: index})
	}
	inputs.Variables = variables.Expander{Values: pinned.Variables, Lenient: pinned.Variables == nil, Grow: func(value json.RawMessage) error {
		return reader.Grow(manifest.Size{}, manifest.SizeOf(value))
	}}
	return inputs, nil
}
