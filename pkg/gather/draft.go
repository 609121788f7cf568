package gather

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/decide/revision"
	"nave.dev/nave/pkg/history"
	"nave.dev/nave/pkg/manifest"
	"nave.dev/nave/pkg/text"
)

// drafter makes one draft.
type drafter struct {
	*Loader
	id       v1alpha1.ResourceID
	history  revision.History
	holdings []revision.Holding
	draft    revision.Draft
	// origin is that of what was fetched, and chart the objects that its chart has made for a sample.
	origin *assignment.Origin
	chart  []byte
	// met has the variables that were met in the content.
	met map[string]bool
}

// Draft reads the hub objects that a resource names, and makes a revision of them and its spec. holdings are the orders for
// the resource that spokes hold and this hub did not give. The error is one that a retry may mend.
func (l *Loader) Draft(ctx context.Context, resource kinds.Resource, history revision.History, holdings []revision.Holding) (revision.Draft, error) {
	d := &drafter{Loader: l, id: resource.ID(), history: history, holdings: holdings, met: map[string]bool{}}
	drafted, err := d.gather(ctx, resource)
	if err == nil && drafted.IsChart() {
		err = d.sample(ctx, resource, drafted)
	}
	var division *kinds.Division
	if err == nil {
		drafted, division, err = d.divide(ctx, resource, drafted)
	}
	if err == nil {
		err = d.validate(ctx, resource, drafted, division)
	}
	switch problem := kinds.AsProblem(err); {
	case err == nil:
		d.draft.Revision, drafted.Origin = drafted, d.origin
	case problem != nil:
		d.draft.Problem = problem
	case !errors.Is(err, errUnfetched):
		return d.draft, err
	}
	return d.draft, nil
}

// Objects reads the objects that a bundle's spec and its sources have now. It fetches nothing, so for a bundle with a source they are
// those of the latest revision.
func (l *Loader) Objects(ctx context.Context, bundle kinds.Resource) (_ []manifest.Object, err error) {
	d := &drafter{Loader: l, id: bundle.ID()}
	var newest *revision.Revision
	if kinds.BundleSpec(bundle).Source == nil {
		newest, err = d.gather(ctx, bundle)
	} else {
		newest, err = d.latestStored(ctx)
	}
	if err == nil && newest.IsChart() {
		err = d.sample(ctx, bundle, newest)
	}
	if err != nil {
		return nil, err
	}
	return kinds.ObjectsOf(bundle, &manifest.Reader{}, *newest.Content, d.chart)
}

func (d *drafter) latestStored(ctx context.Context) (*revision.Revision, error) {
	stored, err := history.List(ctx, d.Hub, d.id)
	if err != nil {
		return nil, err
	}
	if stored.Latest() == nil {
		return nil, errors.New("its source has not been fetched yet")
	}
	_, err = d.contentOf(ctx, d.id, stored.Latest())
	return stored.Latest(), err
}

func (d *drafter) gather(ctx context.Context, resource kinds.Resource) (*revision.Revision, error) {
	var (
		content   assignment.RevisionContent
		sources   []kinds.Source
		generated []revision.Generated
	)
	if spec := kinds.BundleSpec(resource); spec != nil && spec.Source != nil {
		d.draft.Source = new(storedSource(resource))
		d.draft.Source.Refreshed = resource.Object().GetAnnotations()[v1alpha1.AnnotationRefresh]
	}
	err := d.WithReader(func(reader *manifest.Reader) (err error) {
		content, sources, err = resource.Content(reader)
		return err
	})
	if err != nil {
		return nil, err
	}
	found, err := d.findAll(ctx, sources, func(source kinds.Source) (*unstructured.Unstructured, error) {
		secret, err := d.generate(ctx, source)
		if err != nil {
			return nil, fmt.Errorf("generate Secret %s: %w", source.Name, err)
		}
		described, err := generatedOf(d.id, source, secret)
		generated = append(generated, described)
		return secret, err
	})
	if err != nil {
		return nil, err
	}
	d.draft.Sources, d.draft.Generated = found.versions.hashes(), generated
	if d.draft.Source != nil {
		fetched, err := d.fetch(ctx, resource)
		if err == nil {
			content.HelmRelease, err = kinds.ReleaseOf(resource, fetched)
		}
		if err != nil {
			return nil, err
		}
		for _, snapshot := range fetched {
			found.snapshots[assignment.RefOf(snapshot)] = snapshot
		}
	}
	content.Sources = sorted(found.snapshots)
	drafted, err := revision.New(d.id, content)
	if latest := d.history.Latest(); err == nil && latest != nil && latest.Name != drafted.Name && len(sources) > 0 {
		var kept []*unstructured.Unstructured
		if kept, err = d.keepSnapshots(ctx, content, sources, found); err == nil && !slices.Equal(kept, content.Sources) {
			content.Sources = kept
			drafted, err = revision.New(d.id, content)
		}
	}
	if absent := neverSeen(sources, content.Sources); err == nil && len(absent) > 0 {
		err = sourceMissing(absent, "not found on the hub")
	}
	return drafted, err
}

// sample renders the draft's chart, to learn its demand. A chart that does not render is judged cluster by cluster, unless it has
// to be divided.
func (d *drafter) sample(ctx context.Context, resource kinds.Resource, drafted *revision.Revision) error {
	c, err := d.openChart(resource, drafted)
	if err != nil {
		return err
	}
	defer c.renderer.Close()
	if c.problem != nil {
		return c.problem
	}
	d.chart, d.draft.Sampled, err = c.sample(ctx, d.met)
	if kinds.IsProblem(err) && !resource.Policy().Placement.ReplicaMode.Divides() {
		return nil
	}
	return err
}

// validate renders the draft as it is written, which is also what most clusters get, and takes the demand from that
// unless the draft is of a divided bundle.
func (d *drafter) validate(ctx context.Context, resource kinds.Resource, drafted *revision.Revision, division *kinds.Division) error {
	base, err := d.render(resource, revision.Need{Revision: drafted, Payload: !drafted.IsChart()}, d.chart, d.met)
	if err != nil {
		return err
	}
	if rendered := drafted.Rendered[""]; rendered.Problem != nil && !rendered.OfCluster {
		return rendered.Problem
	}
	if division != nil {
		drafted.Demand = division.Demand
	} else {
		drafted.Demand = resource.Demand(base)
	}
	if drafted.Demand.Variables, err = kinds.VariablesOf(*drafted.Content, d.met); err != nil {
		return err
	}
	switch {
	case drafted.IsChart() && (d.draft.Sampled || len(drafted.Demand.Variables) > 0):
		// Any value may choose the nodes.
		drafted.Demand.OwnSelectors = []v1alpha1.Match{{}}
	case base.Empty && !drafted.IsChart():
		return d.checkEmptiedByPruning(ctx, *drafted.Content)
	}
	return nil
}

// keepSnapshots returns the snapshots that were found, plus the latest revision's snapshots of the sources that have gone from
// the hub. If the latest revision differs only by objects that now stay on the hub, it returns that revision's snapshots: an
// upgrade restarts no workload, so those objects are dropped with the next change.
func (d *drafter) keepSnapshots(ctx context.Context, content assignment.RevisionContent, sources []kinds.Source, found findings) ([]*unstructured.Unstructured, error) {
	latest := d.history.Latest()
	previous, err := d.contentOf(ctx, d.id, latest)
	if problem := kinds.AsProblem(err); problem != nil {
		// A named source is seen to be missing, but only the snapshots could tell what a selector has lost.
		if slices.ContainsFunc(sources, func(s kinds.Source) bool { return s.Selector != nil && !s.Prune }) {
			problem.Message += "; delete its ControllerRevision to go on with what the hub has now"
			return nil, problem
		}
		return content.Sources, nil
	}
	if err != nil {
		return nil, err
	}
	var gone []string
	for _, source := range sources {
		if source.Manifests && latest.Demand.Together {
			// The snapshot may have the replicas from before a scaling, which has made no revision.
			continue
		}
		for _, snapshot := range source.Among(previous.Sources) {
			ref := assignment.RefOf(snapshot)
			if _, onHub := found.withheld[ref]; !onHub && found.snapshots[ref] == nil && !source.Prune {
				found.snapshots[ref] = latest.Demand.Counts().On(snapshot)
				gone = append(gone, ref.String())
			}
		}
	}
	if len(gone) > 0 {
		d.draft.Problem = sourceMissing(gone, "gone from the hub; the last snapshot keeps running")
	}
	kept := sorted(found.snapshots)
	content.Sources = found.asBefore(previous.Sources)
	if !slices.Equal(kept, content.Sources) {
		if unchanged, err := revision.New(d.id, content); err == nil && unchanged.Name == latest.Name {
			return content.Sources, nil
		}
	}
	return kept, nil
}

func neverSeen(sources []kinds.Source, objects []*unstructured.Unstructured) (absent []string) {
	for _, source := range sources {
		if source.Selector == nil && !source.Optional && len(source.Among(objects)) == 0 {
			absent = append(absent, assignment.Ref{Kind: source.Kind.Kind, Namespace: source.Namespace, Name: source.Name}.String())
		}
	}
	return absent
}

// checkEmptiedByPruning allows the one way in which content may become empty: the spec is as before, it asks for pruning, and
// the selected objects were deleted. An edit that selects nothing is taken for a mistake.
func (d *drafter) checkEmptiedByPruning(ctx context.Context, content assignment.RevisionContent) error {
	if latest := d.history.Latest(); latest != nil {
		previous, err := d.contentOf(ctx, d.id, latest)
		if err != nil && !kinds.IsProblem(err) {
			return err
		}
		if err == nil && bytes.Equal(previous.Spec, content.Spec) {
			return nil
		}
	}
	return &kinds.Problem{Reason: kinds.ReasonEmptyContent, Message: "there is nothing to run: select matches no object on the hub"}
}

func sourceMissing(objects []string, state string) *kinds.Problem {
	return &kinds.Problem{Reason: kinds.ReasonSourceMissing, Message: fmt.Sprintf("%s: %s", text.List(objects, 5), state)}
}

func sorted(objects map[assignment.Ref]*unstructured.Unstructured) []*unstructured.Unstructured {
	refs := slices.SortedFunc(maps.Keys(objects), assignment.Ref.Compare)
	var ordered []*unstructured.Unstructured
	for _, ref := range refs {
		ordered = append(ordered, objects[ref])
	}
	return ordered
}
