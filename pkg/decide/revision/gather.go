package revision

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/manifest"
	"nave.dev/nave/pkg/text"
)

// Draft is what a resource's spec and sources amount to now.
type Draft struct {
	// Revision is nil if the content is invalid.
	Revision *Revision
	// Problem says why it is invalid; or, beside a Revision, which sources are gone and run from their snapshots.
	Problem *kinds.Problem
	// Sources is for status.observedSources. It is nil if not all sources could be read.
	Sources map[string]string
	// Generated has the resource's generated Secrets.
	Generated []Generated
}

// Gather makes a resource's draft. Its error is one that trying again may mend.
func Gather(ctx context.Context, hub Hub, resource kinds.Resource, history *History) (Draft, error) {
	var draft Draft
	err := draft.gather(ctx, hub, resource, history)
	if problem, ok := errors.AsType[*kinds.Problem](err); ok {
		draft.Problem, err = problem, nil
	}
	return draft, err
}

func (d *Draft) gather(ctx context.Context, hub Hub, resource kinds.Resource, history *History) error {
	var content kinds.Content
	var sources []kinds.Source
	var invalid error
	err := WithReader(ctx, func(reader *manifest.Reader) { content, sources, invalid = resource.Content(reader) })
	if err = cmp.Or(err, invalid); err != nil {
		return err
	}
	found, err := hub.findAll(ctx, sources, history)
	if err != nil {
		return err
	}
	d.Sources, d.Generated = found.versions.hashes(), found.generated
	content.Sources = inOrder(found.snapshots)
	revision, err := newRevision(resource.ID(), content)
	if err != nil {
		return err
	}

	latest := history.Latest()
	if latest != nil && latest.Name != revision.Name && len(sources) > 0 {
		kept, gone, err := keepSnapshots(ctx, resource.ID(), latest, content, sources, found)
		if err != nil {
			return err
		}
		if len(gone) > 0 {
			d.Problem = sourceMissing(gone, "gone from the hub; the last snapshot keeps running")
		}
		if !slices.Equal(kept, content.Sources) {
			content.Sources = kept
			if revision, err = newRevision(resource.ID(), content); err != nil {
				return err
			}
		}
	}
	if absent := neverSeen(sources, content.Sources); len(absent) > 0 {
		return sourceMissing(absent, "not found on the hub")
	}
	base, err := revision.render(ctx, resource, "")
	if err != nil {
		return err
	}
	revision.Demand = resource.Demand(base)
	if base.Empty {
		if err := checkEmptiedByPruning(ctx, latest, content); err != nil {
			return err
		}
	}
	d.Revision = revision
	return nil
}

// keepSnapshots returns the snapshots that were found, and what the latest revision has of the sources and the hub no longer
// does. If the latest revision differs only by something of the hub's own, it returns that revision's snapshots: an upgrade
// restarts no workload, so those go with the next change.
func keepSnapshots(
	ctx context.Context, id v1alpha1.ResourceID, latest *Revision, content kinds.Content, sources []kinds.Source, found findings,
) (kept []*unstructured.Unstructured, gone []string, err error) {
	previous, err := contentOf(ctx, latest)
	if problem, ok := errors.AsType[*kinds.Problem](err); ok {
		// A missing name shows by itself, but only the snapshot could tell what a selector has lost.
		if slices.ContainsFunc(sources, func(s kinds.Source) bool { return s.Selector != nil && !s.Prune }) {
			problem.Message += "; delete its ControllerRevision to go on with what the hub has now"
			return nil, nil, problem
		}
		return content.Sources, nil, nil
	}
	if err != nil {
		return nil, nil, err
	}
	for _, source := range sources {
		for _, snapshot := range source.Among(previous.Sources) {
			ref := assignment.RefOf(snapshot)
			if _, onHub := found.withheld[ref]; !onHub && found.snapshots[ref] == nil && !source.Prune {
				found.snapshots[ref] = snapshot
				gone = append(gone, ref.String())
			}
		}
	}
	kept, content.Sources = inOrder(found.snapshots), found.asBefore(previous.Sources)
	if !slices.Equal(kept, content.Sources) {
		if unchanged, err := newRevision(id, content); err == nil && unchanged.Name == latest.Name {
			kept = content.Sources
		}
	}
	return kept, gone, nil
}

func neverSeen(sources []kinds.Source, objects []*unstructured.Unstructured) (absent []string) {
	for _, source := range sources {
		if source.Selector == nil && !source.Optional && len(source.Among(objects)) == 0 {
			absent = append(absent, assignment.Ref{Kind: source.Kind.Kind, Namespace: source.Namespace, Name: source.Name}.String())
		}
	}
	return absent
}

// checkEmptiedByPruning allows the one way in which content may become empty: the spec is as before, and the objects went
// that it asks to prune. An edit that selects nothing is taken for a mistake.
func checkEmptiedByPruning(ctx context.Context, latest *Revision, content kinds.Content) error {
	if latest != nil {
		previous, err := contentOf(ctx, latest)
		if _, unreadable := errors.AsType[*kinds.Problem](err); err != nil && !unreadable {
			return err
		}
		if err == nil && bytes.Equal(previous.Spec, content.Spec) {
			return nil
		}
	}
	return &kinds.Problem{Reason: reasonEmptyContent, Message: "there is nothing to run: select matches no object on the hub"}
}

func sourceMissing(objects []string, state string) *kinds.Problem {
	return &kinds.Problem{Reason: kinds.ReasonSourceMissing, Message: fmt.Sprintf("%s: %s", text.List(objects, 5), state)}
}

func inOrder(objects map[assignment.Ref]*unstructured.Unstructured) []*unstructured.Unstructured {
	refs := slices.SortedFunc(maps.Keys(objects), func(a, b assignment.Ref) int {
		return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	var ordered []*unstructured.Unstructured
	for _, ref := range refs {
		ordered = append(ordered, objects[ref])
	}
	return ordered
}
