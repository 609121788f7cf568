package decide

import (
	"cmp"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/decide/placement"
)

// PlacementRequest returns what Decide would ask of placement, without reading any revision's content. It reports false
// for a resource that Decide would leave as it is, for want of valid content. It needs no Place.
func PlacementRequest(world World) (request placement.Request, placed bool) {
	world.Place = func(asked placement.Request) placement.Decision {
		request = asked
		return placement.Decision{}
	}
	p := newPass(world)
	p.status = p.status.DeepCopy()
	if p.target = cmp.Or(p.Draft.Revision, p.History.Latest()); p.target == nil || p.Unreadable {
		return request, false
	}
	for name, stored := range p.Assignments {
		p.data[name] = stored.Record.Data
	}
	p.place()
	return request, true
}

// ClustersByStage names the clusters of each stage, the implicit last one included.
func ClustersByStage(spec *v1alpha1.Rollout, clusters []*placement.Cluster) ([][]string, error) {
	stages, err := stageMatchers(spec)
	if err != nil {
		return nil, err
	}
	byStage := make([][]string, len(stages)+1)
	for _, cluster := range clusters {
		stage := stageOf(cluster, stages)
		byStage[stage] = append(byStage[stage], cluster.Name)
	}
	return byStage, nil
}
