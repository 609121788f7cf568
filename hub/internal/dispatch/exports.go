package dispatch

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/equality"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/hub/internal/services"
	"nave.dev/nave/pkg/names"
)

// exports implements decide.World.Exports.
func (t *task) exports(ctx context.Context) (map[string][]*v1alpha1.ServiceLink, error) {
	links, err := services.ExportsOf(ctx, t.cache, t.ID)
	if err != nil {
		return nil, fmt.Errorf("list the resource's exports: %w", err)
	}
	byCluster := map[string][]*v1alpha1.ServiceLink{}
	for i := range links {
		cluster, _ := names.ClusterOf(links[i].Namespace)
		byCluster[cluster] = append(byCluster[cluster], &links[i])
	}
	return byCluster, nil
}

// linkChanged wakes a resource whose share waits for the callers of an export to go.
func (d *Dispatcher) linkChanged(before, after *v1alpha1.ServiceLink) {
	id, owned := services.OwnerOf(before)
	if !owned {
		return
	}
	if still, _ := services.OwnerOf(after); still == id && equality.Semantic.DeepEqual(before.Spec.Export, after.Spec.Export) {
		return
	}
	cluster, _ := names.ClusterOf(before.Namespace)
	if stored := d.assignments.of(id)[cluster]; stored != nil && stored.Record.Share.Leaving {
		d.queue.Add(id)
	}
}
