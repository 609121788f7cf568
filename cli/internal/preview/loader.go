package preview

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/pkg/gather"
	"nave.dev/nave/pkg/source"
	"nave.dev/nave/pkg/text"
	"nave.dev/nave/pkg/tunnel"
)

// newLoader returns a Loader that fetches from this machine, and previews charts.
func (f *Fleet) newLoader() *gather.Loader {
	return &gather.Loader{Hub: f.hub, Clusters: f.clusters, Now: f.now, Fetch: f.fetch, Allowed: f.allowed}
}

// allowedBy returns the hub's --allowed-urls. Only its gateway tells them, so without that a plan cannot foresee a refusal.
func allowedBy(ctx context.Context, hub client.Reader) source.Allowed {
	route, err := tunnel.Find(ctx, nil, hub)
	return source.Allowed{All: err != nil, Prefixes: route.AllowedURLs}
}

// fetch visits each source once for all the resources of a plan.
func (f *Fleet) fetch(ctx context.Context, order gather.FetchOrder) (gather.Fetched, bool) {
	key := order.Place.Key() + string(text.JSON(order.Item))
	if _, known := f.fetched[key]; !known {
		f.fetched[key], _ = gather.FetchNow(ctx, order)
	}
	return f.fetched[key], true
}
