package decide

import (
	"fmt"
	"maps"
	"slices"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/decide/placement"
	"nave.dev/nave/pkg/decide/revision"
)

// variants has, for each revision, the size of each variant with overrides that a decision has looked at.
type variants map[*revision.Revision]*variantSizes

type variantSizes struct {
	counted map[assignment.Variant]bool
	total   int
}

// admit reports whether a variant is among those that fit into revision.MaxVariantBytes. A variant that is not rendered yet
// has no size. The content without overrides has limits of its own.
func (v variants) admit(from *revision.Revision, variant assignment.Variant, bytes int) bool {
	if v[from] == nil {
		v[from] = &variantSizes{counted: map[assignment.Variant]bool{"": true}}
	}
	sizes := v[from]
	if !sizes.counted[variant] {
		sizes.total += bytes
		sizes.counted[variant] = sizes.total <= revision.MaxVariantBytes
	}
	return sizes.counted[variant]
}

func (d *decision) need(need revision.Need) {
	if missing := &d.outcome.Missing.Renderings; !slices.Contains(*missing, need) {
		*missing = append(*missing, need)
	}
}

// variantFor says which of a revision's overrides apply to a cluster. It reports false if the revision's content has never been
// loaded. The content is then missing, or unreadable.
func (d *decision) variantFor(from *revision.Revision, cluster *placement.Cluster) (_ assignment.Variant, known bool) {
	if from.Rendered == nil && from.Unreadable == nil {
		d.need(revision.Need{Revision: from, OverridesOnly: true})
	}
	return from.VariantFor(cluster), from.Rendered != nil
}

// renderedFor returns what is known of a revision's content for a cluster. If that is missing, it returns the zero value.
func (d *decision) renderedFor(from *revision.Revision, cluster *placement.Cluster) revision.Rendered {
	variant, known := d.variantFor(from, cluster)
	if !known {
		return revision.Rendered{Problem: from.Unreadable}
	}
	return d.rendered(from, variant, false)
}

// rendered looks a variant up, if need be with its payload. If that is missing, it returns the zero value.
func (d *decision) rendered(from *revision.Revision, variant assignment.Variant, withPayload bool) revision.Rendered {
	rendered, known := from.Rendered[variant]
	switch {
	case !d.variants.admit(from, variant, rendered.Bytes):
		return revision.Rendered{Problem: &kinds.Problem{Reason: kinds.ReasonInvalidOverride, Message: fmt.Sprintf(
			"the overrides make over %d MiB of different content for the chosen clusters together; "+
				"let more clusters share the same overrides, or put what differs into a smaller resource", revision.MaxVariantBytes>>20)}}
	case known && (!withPayload || rendered.Payload != nil || rendered.Problem != nil):
		return rendered
	case from.Unreadable == nil:
		// The draft is about to be sent, whereas an older revision mostly has been.
		d.need(revision.Need{Revision: from, Variant: variant, Payload: withPayload || from == d.Draft.Revision})
	}
	return revision.Rendered{Problem: from.Unreadable}
}

// judgeData works out, for each cluster that still has a copy, what may hold data there. It looks at what the cluster gets once
// its overrides are applied, both of the revision that it runs and of the revisions that it may be sent. Content that does not
// render for the cluster has no data, since the cluster never gets it.
func (d *decision) judgeData() {
	revisions := d.liveRevisions()
	if latest := d.History.Latest(); latest != nil {
		revisions[latest.Name] = true
	}
	names := slices.Sorted(maps.Keys(revisions))
	for _, name := range slices.Sorted(maps.Keys(d.Assignments)) {
		stored, cluster := d.Assignments[name], d.cluster(name)
		if cluster == nil || stored.Phase() == v1alpha1.PhaseFinished {
			continue
		}
		data := d.dataOrdered(stored)
		for _, other := range names {
			if from := d.revisionNamed(other); from != nil {
				data = data.Or(d.renderedFor(from, cluster).Data)
			}
		}
		d.data[name] = data
	}
}

// dataOrdered assumes the worst of content that cannot be read any more.
func (d *decision) dataOrdered(stored *Assignment) assignment.Data {
	if !stored.Runs() {
		return assignment.Data{}
	}
	if ordered := d.revisionNamed(stored.Spec.Revision); ordered != nil {
		if rendered := d.rendered(ordered, stored.Record.Variant, false); rendered.Problem == nil {
			return rendered.Data
		}
	}
	return stored.Record.Data.Or(assignment.Data{Unread: true})
}

// holdsData reports whether the newest content without overrides may hold data, or the content that some cluster has got.
func (d *decision) holdsData() bool {
	data := d.target.Rendered[""].Data
	for _, other := range d.data {
		data = data.Or(other)
	}
	return data != assignment.Data{}
}
