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
	"nave.dev/nave/pkg/schedule"
)

// variants has, for each revision, the size of each payload that a decision has looked at.
type variants map[*revision.Revision]*variantSizes

type variantSizes struct {
	// counted is by the payload's digest.
	counted map[string]bool
	total   int
}

// admit reports whether a variant is among those that fit into revision.MaxVariantBytes. A variant that is not rendered yet
// has no size. The content as it is written has limits of its own.
func (v variants) admit(from *revision.Revision, variant assignment.Variant, rendered revision.Rendered) bool {
	if v[from] == nil {
		v[from] = &variantSizes{counted: map[string]bool{}}
	}
	sizes := v[from]
	if variant == "" || sizes.counted[rendered.Digest] {
		return true
	}
	sizes.total += rendered.Bytes
	sizes.counted[rendered.Digest] = rendered.Digest != "" && sizes.total <= revision.MaxVariantBytes
	return sizes.total <= revision.MaxVariantBytes
}

func (d *decision) need(need revision.Need) {
	if !d.needed[need] {
		d.needed[need] = true
		d.outcome.Missing.Renderings = append(d.outcome.Missing.Renderings, need)
	}
}

type revisionOn struct {
	revision *revision.Revision
	cluster  *placement.Cluster
}

// variantFor says which of a cluster's inputs a revision depends on. It reports false if the revision's content has never been
// loaded. The content is then missing, or unreadable.
func (d *decision) variantFor(from *revision.Revision, cluster *placement.Cluster) (_ assignment.Variant, known bool) {
	if from.Rendered == nil {
		if from.Unreadable == nil {
			d.need(revision.Need{Revision: from, OverridesOnly: true})
		}
		return "", false
	}
	if !from.IsChart() && len(from.Demand.Variables) == 0 {
		return from.VariantFor(cluster), true
	}
	key := revisionOn{from, cluster}
	if d.variantOf[key] == "" {
		d.variantOf[key] = from.VariantFor(cluster)
	}
	return d.variantOf[key], true
}

// renderedFor returns what is known of a revision's content for a cluster. If that is missing, it returns the zero value.
func (d *decision) renderedFor(from *revision.Revision, cluster *placement.Cluster) revision.Rendered {
	variant, known := d.variantFor(from, cluster)
	if !known {
		return revision.Rendered{Problem: from.Unreadable}
	}
	if stored := d.Assignments[cluster.Name]; d.pins(stored, from, variant) && stored.Record.Chart != nil {
		return revision.Rendered{Data: stored.Record.Chart.Data}
	}
	return d.rendered(from, cluster, variant, false)
}

// rendered looks a variant up, if need be with its payload. If that is missing, it returns the zero value.
func (d *decision) rendered(from *revision.Revision, cluster *placement.Cluster, variant assignment.Variant, withPayload bool) revision.Rendered {
	if d.outcome.Consulted[from] == nil {
		d.outcome.Consulted[from] = map[assignment.Variant]bool{}
	}
	d.outcome.Consulted[from][variant] = true
	rendered, known := from.Rendered[variant]
	if retries := !rendered.RetryAt.IsZero() && cluster.Ready; rendered.Chart.Outdated(d.refreshRequest()) ||
		(retries && schedule.Reached(&d.outcome.RecheckAt, rendered.RetryAt, d.Now)) {
		rendered, known = revision.Rendered{}, false
	}
	switch {
	case !d.variants.admit(from, variant, rendered):
		return revision.Rendered{Problem: &kinds.Problem{Reason: kinds.ReasonInvalidOverride, Message: fmt.Sprintf(
			"the overrides and variables make over %d MiB of different content for the chosen clusters together; "+
				"let more clusters share the same overrides, or put what differs into a smaller resource", revision.MaxVariantBytes>>20)}}
	case known && (!withPayload || rendered.Payload != nil || rendered.Problem != nil):
		return rendered
	case from.Unreadable == nil:
		// The draft is about to be sent, whereas an older revision mostly has been.
		need := revision.Need{Revision: from, Variant: variant, Payload: withPayload || from == d.Draft.Revision}
		if from.IsChart() {
			need.Cluster, need.Newest = cluster, from == d.target
			if stored := d.Assignments[cluster.Name]; stored != nil {
				need.Report = fmt.Sprint(stored.Status.Sequence, stored.Status.Phase)
			}
		}
		d.need(need)
	}
	return revision.Rendered{Problem: from.Unreadable}
}

// judgeData works out, for each cluster that still has a copy, what may hold data there. It looks at what the cluster gets once
// its overrides are applied, both of the revision that it runs and of the revisions that it may be sent. Content that does not
// render for the cluster has no data, since the cluster never gets it. A chart is costly to render, so an earlier revision of one
// counts only where it runs.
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
		data := d.dataOrdered(stored, cluster)
		for _, other := range names {
			from := d.revisionNamed(other)
			if from == nil {
				continue
			}
			if _, known := d.variantFor(from, cluster); known && (from == d.target || !from.IsChart()) {
				data = data.Or(d.renderedFor(from, cluster).Data)
			}
		}
		d.data[name] = data
	}
}

// dataOrdered assumes the worst of content that cannot be read any more.
func (d *decision) dataOrdered(stored *Assignment, cluster *placement.Cluster) assignment.Data {
	if !stored.Runs() {
		return assignment.Data{}
	}
	if chart := stored.Record.Chart; chart != nil {
		return chart.Data
	}
	if ordered := d.revisionNamed(stored.Spec.Revision); ordered != nil && !ordered.IsChart() {
		if rendered := d.rendered(ordered, cluster, stored.Record.Variant, false); rendered.Problem == nil {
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
