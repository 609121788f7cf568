package preview

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/placement"
	"nave.dev/nave/pkg/decide/revision"
	"nave.dev/nave/pkg/decide/rollout"
	"nave.dev/nave/pkg/text"
)

// subject is a cluster for which revisions are compared, or a stand-in for a kind of cluster.
type subject struct {
	name    string
	cluster *placement.Cluster
	// from is nil for a cluster that has no revision yet.
	from      *revision.Revision
	variantOf func(*revision.Revision) assignment.Variant
}

func (s subject) origin() string {
	if s.from == nil {
		return ""
	}
	return s.from.Name
}

// subjects returns the clusters that the resource's status lists, or stand-ins if none of those can be read.
func (c *comparer) subjects(ctx context.Context, to *revision.Revision) ([]subject, error) {
	var spokes v1alpha1.SpokeClusterList
	if err := c.hub.List(ctx, &spokes); apierrors.IsForbidden(err) {
		return c.standIns(ctx, to, "you may not read the clusters")
	} else if err != nil {
		return nil, fmt.Errorf("read the fleet: %w", err)
	}
	var subjects []subject
	status := c.resource.Status()
	for _, listed := range status.Clusters {
		i := slices.IndexFunc(spokes.Items, func(spoke v1alpha1.SpokeCluster) bool { return spoke.Name == listed.Name })
		if i < 0 || (len(c.Clusters) > 0 && !slices.Contains(c.Clusters, listed.Name)) {
			continue
		}
		cluster := placement.NewCluster(&spokes.Items[i])
		if c.Stage != "" && c.stageOf(cluster) != c.Stage {
			continue
		}
		from, err := c.origin(ctx, listed)
		if err != nil {
			return nil, err
		}
		subjects = append(subjects, subject{cluster.Name, cluster, from, func(r *revision.Revision) assignment.Variant { return r.VariantFor(cluster) }})
	}
	if len(subjects) == 0 {
		return c.standIns(ctx, to, "the status lists no cluster that this concerns")
	}
	slices.SortFunc(subjects, func(a, b subject) int { return cmp.Compare(a.name, b.name) })
	if unlisted := int(status.Summary.Clusters) - len(status.Clusters); unlisted > 0 {
		c.notes = append(c.notes, fmt.Sprintf("this leaves out %s that the status does not list", text.Count(unlisted, "cluster")))
	}
	return subjects, nil
}

// origin returns the revision to start from for a cluster, or nil if it has none.
func (c *comparer) origin(ctx context.Context, listed v1alpha1.ClusterStatus) (from *revision.Revision, err error) {
	if c.From != "" {
		from, err = c.load(ctx, c.From)
	} else if listed.Revision != "" {
		from, err = c.load(ctx, listed.Revision)
	}
	return from, err
}

func (c *comparer) stageOf(cluster *placement.Cluster) string {
	spec := c.resource.Policy().Rollout
	if spec == nil {
		return ""
	}
	for _, stage := range spec.Stages {
		if matcher, err := placement.NewMatcher(stage.Match); err == nil && matcher.Matches(cluster) {
			return stage.Name
		}
	}
	names := rollout.StageNames(spec)
	return names[len(names)-1]
}

// standIns returns, for each revision to start from, one cluster without overrides and one for each target of an override.
// A change to an override would otherwise not show at all.
func (c *comparer) standIns(ctx context.Context, to *revision.Revision, why string) (subjects []subject, err error) {
	c.notes = append(c.notes, why+", so each override is shown by itself and variables are not replaced")
	cluster, err := RenderRequest{Cluster: "any"}.cluster(nil)
	if err != nil {
		return nil, err
	}
	listed := c.resource.Status().Clusters
	if len(listed) == 0 {
		listed = []v1alpha1.ClusterStatus{{Revision: c.resource.Status().GoodRevision}}
	}
	var seen []*revision.Revision
	for _, each := range listed {
		from, err := c.origin(ctx, each)
		if err != nil {
			return nil, err
		}
		if slices.Contains(seen, from) {
			continue
		}
		seen = append(seen, from)
		subjects = append(subjects, subject{"clusters without overrides", cluster, from, func(*revision.Revision) assignment.Variant { return "" }})
		for _, target := range targetsOf(from, to) {
			subjects = append(subjects, subject{"clusters that match " + string(text.JSON(target)), cluster, from, func(r *revision.Revision) assignment.Variant {
				return variantAt(r, target)
			}})
		}
	}
	return subjects, nil
}

// targetsOf returns the different sets of clusters that the revisions' overrides are for. A revision may be nil.
func targetsOf(revisions ...*revision.Revision) (targets []v1alpha1.Match) {
	for _, r := range revisions {
		if r == nil {
			continue
		}
		for _, override := range r.Content.Overrides {
			if !slices.ContainsFunc(targets, func(known v1alpha1.Match) bool { return equality.Semantic.DeepEqual(known, override.Match) }) {
				targets = append(targets, override.Match)
			}
		}
	}
	return targets
}

// variantAt returns the variant with just the overrides that have the target.
func variantAt(r *revision.Revision, target v1alpha1.Match) assignment.Variant {
	var inputs assignment.Inputs
	for i, override := range r.Content.Overrides {
		if equality.Semantic.DeepEqual(override.Match, target) {
			inputs.Overrides = append(inputs.Overrides, i)
		}
	}
	return inputs.Variant()
}
