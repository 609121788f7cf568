package preview

import (
	"context"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"nave.dev/nave/cli/internal/objectdiff"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/decide/revision"
	"nave.dev/nave/pkg/gather"
	"nave.dev/nave/pkg/history"
	"nave.dev/nave/pkg/source"
)

// Comparison names the stored revisions of a resource to compare.
type Comparison struct {
	// From is empty for the revision that each cluster was last sent.
	From string `json:"from"`
	To   string `json:"to"`
	// Stage, if set, leaves out the clusters of other stages.
	Stage string `json:"stage"`
	// Clusters, if set, leaves out all others.
	Clusters []string `json:"clusters"`
}

// Difference is how the clusters' objects differ between revisions. It has no confidential value.
type Difference struct {
	Groups []RevisionDiff `json:"groups"`
	// Notes say what the groups leave out.
	Notes []string `json:"notes,omitempty"`
}

// RevisionDiff is the change for the clusters that come from one revision and change alike. For a user who may not read
// the fleet, its Clusters describe kinds of cluster.
type RevisionDiff struct {
	// From is empty for clusters that have no revision yet.
	From string `json:"from"`
	Diff
}

// comparer renders the revisions of one resource.
type comparer struct {
	Comparison
	hub       client.Client
	resource  kinds.Resource
	revisions revision.History
	loader    *gather.Loader
	notes     []string
	// known has the changes between two payloads, since most clusters have the same.
	known map[[2]string][]objectdiff.Change
}

// Compare renders two stored revisions for each of a resource's clusters, and groups the clusters that change alike.
func Compare(ctx context.Context, hub client.Client, resource kinds.Resource, comparison Comparison) (Difference, error) {
	revisions, err := history.List(ctx, hub, resource.ID())
	if err != nil {
		return Difference{}, err
	}
	c := &comparer{
		Comparison: comparison, hub: hub, resource: resource, revisions: revisions,
		loader: &gather.Loader{Hub: hub, Now: time.Now()}, known: map[[2]string][]objectdiff.Change{},
	}
	to, err := c.load(ctx, c.To)
	if err != nil {
		return Difference{}, err
	}
	subjects, err := c.subjects(ctx, to)
	if err != nil {
		return Difference{}, err
	}
	difference := Difference{Groups: []RevisionDiff{}}
	for _, from := range originsOf(subjects) {
		alike := groups{byLines: map[string]int{}}
		for _, s := range subjects {
			if s.origin() != from {
				continue
			}
			changes, err := c.changes(ctx, s, to)
			if problem := kinds.AsProblem(err); problem != nil {
				c.notes = append(c.notes, fmt.Sprintf("there is no diff for %s: %s", s.name, problem.Message))
			} else if err != nil {
				return Difference{}, err
			}
			alike.add(s.name, changes)
		}
		for _, diff := range alike.diffs {
			difference.Groups = append(difference.Groups, RevisionDiff{From: from, Diff: diff})
		}
	}
	if c.loader.Guessed {
		c.notes = append(c.notes, "the chart's lookups were not made again, and values that the hub has yet to make up are "+source.Unknown)
	}
	difference.Notes = c.notes
	return difference, nil
}

func originsOf(subjects []subject) (origins []string) {
	for _, s := range subjects {
		if !slices.Contains(origins, s.origin()) {
			origins = append(origins, s.origin())
		}
	}
	return origins
}

// load returns a stored revision with its content.
func (c *comparer) load(ctx context.Context, name string) (*revision.Revision, error) {
	stored := c.revisions.Get(name)
	if stored == nil {
		return nil, fmt.Errorf("the history has no revision %q", name)
	}
	if stored.Content != nil {
		return stored, nil
	}
	err := history.ReadContent(ctx, c.hub, c.resource.ID(), stored)
	if apierrors.IsForbidden(err) {
		err = fmt.Errorf("part of revision %s is kept in Secrets of the namespace %s, which you may not read", name, history.Namespace(c.resource.ID()))
	}
	return stored, err
}

// changes returns a Problem if a revision does not render for the subject.
func (c *comparer) changes(ctx context.Context, s subject, to *revision.Revision) ([]objectdiff.Change, error) {
	var sides [2]revision.Rendered
	for i, stored := range []*revision.Revision{s.from, to} {
		if stored == nil {
			continue
		}
		need := revision.Need{Revision: stored, Variant: s.variantOf(stored), Cluster: s.cluster, Payload: true}
		if _, rendered := stored.Rendered[need.Variant]; !rendered {
			if err := c.loader.Supply(ctx, c.resource, []revision.Need{need}); err != nil {
				return nil, err
			}
		}
		sides[i] = stored.Rendered[need.Variant]
		if sides[i].Problem != nil {
			return nil, sides[i].Problem
		}
	}
	key := [2]string{sides[0].Digest, sides[1].Digest}
	if changes, known := c.known[key]; known {
		return changes, nil
	}
	changes, err := c.between(sides)
	c.known[key] = changes
	return changes, err
}

// between compares the payloads' objects. If those are equal, it compares the settings beside them, which are all that a
// Monitor has, and which are never confidential.
func (c *comparer) between(sides [2]revision.Rendered) ([]objectdiff.Change, error) {
	var objects, settings [2][]*unstructured.Unstructured
	for i, side := range sides {
		if side.Payload == nil {
			continue
		}
		content, err := side.Payload.Open()
		if err != nil {
			return nil, err
		}
		whole, err := c.settingsOf(content)
		if err != nil {
			return nil, err
		}
		objects[i], settings[i] = content.Objects, []*unstructured.Unstructured{whole}
	}
	changes, err := objectdiff.Between(objects[0], objects[1], false)
	if err != nil || len(changes) > 0 {
		return changes, err
	}
	return objectdiff.Between(settings[0], settings[1], false)
}

func (c *comparer) settingsOf(content assignment.Content) (*unstructured.Unstructured, error) {
	var spec map[string]any
	if err := yaml.Unmarshal(content.Spec, &spec); err != nil {
		return nil, fmt.Errorf("decode the settings of %s: %w", c.resource.ID(), err)
	}
	object := &unstructured.Unstructured{Object: map[string]any{"kind": c.resource.ID().Kind, "settings": spec}}
	object.SetName(c.resource.ID().Name)
	return object, nil
}
