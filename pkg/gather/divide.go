package gather

import (
	"context"

	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/decide/revision"
	"nave.dev/nave/pkg/manifest"
)

// divide takes the numbers that the clusters share out of a bundle's draft. For a resource that needs none of that, it returns
// the draft as it is, and no division. A chart's numbers are in its values, which stay in the draft.
//
// If the latest revision differs only by those numbers, it stays the draft. So turning division on is no rollout either.
func (d *drafter) divide(ctx context.Context, resource kinds.Resource, drafted *revision.Revision) (_ *revision.Revision, division *kinds.Division, err error) {
	err = d.WithReader(func(reader *manifest.Reader) (err error) {
		division, err = kinds.Divide(resource, reader, *drafted.Content, d.chart, d.Clusters)
		return err
	})
	if err != nil || division == nil {
		return drafted, division, err
	}
	content := *drafted.Content
	content.ReplicasPaths = division.Demand.OwnPaths()
	if drafted.IsChart() {
		if len(content.ReplicasPaths) > 0 {
			drafted, err = revision.New(d.id, content)
		}
		return drafted, division, err
	}
	drafted, err = d.uncounted(division, content)
	latest := d.history.Latest()
	if err != nil || latest == nil || latest.Name == drafted.Name {
		return drafted, division, err
	}
	var same *revision.Revision
	previous, err := d.contentOf(ctx, d.id, latest)
	if err == nil {
		same, err = d.uncounted(division, *previous)
	}
	switch {
	case kinds.IsProblem(err):
		return drafted, division, nil
	case err == nil && same.Name == drafted.Name:
		drafted, err = revision.New(d.id, *previous)
	}
	return drafted, division, err
}

func (d *drafter) uncounted(division *kinds.Division, content assignment.RevisionContent) (*revision.Revision, error) {
	var uncounted assignment.RevisionContent
	err := d.WithReader(func(reader *manifest.Reader) (err error) {
		uncounted, err = division.Uncounted(reader, content)
		return err
	})
	if err != nil {
		return nil, err
	}
	return revision.New(d.id, uncounted)
}
