package dashboard

import (
	"context"
	"sync"

	"nave.dev/nave/cli/internal/hubclient"
	"nave.dev/nave/pkg/decide/kinds"
)

// view watches one namespace, or all for "", and keeps a model of it.
type view struct {
	hub       *hubclient.Hub
	namespace string
	model     *model

	// users counts those who have opened the view and not closed it.
	users int
	stop  context.CancelFunc
}

// views holds a view for each namespace that a page shows, so that tabs can show different namespaces.
type views struct {
	hub *hubclient.Hub

	mu          sync.Mutex
	byNamespace map[string]*view
}

// open returns the model of a namespace, which is kept up to date until all its users have called release.
func (all *views) open(ctx context.Context, namespace string) (_ *model, release func()) {
	all.mu.Lock()
	defer all.mu.Unlock()
	v := all.byNamespace[namespace]
	if v == nil {
		// The view may outlive its first user.
		v = startView(context.WithoutCancel(ctx), all.hub, namespace)
		all.byNamespace[namespace] = v
	}
	v.users++
	return v.model, func() {
		if all.leave(v) {
			v.stop()
		}
	}
}

// leave reports whether the view has lost its last user.
func (all *views) leave(v *view) bool {
	all.mu.Lock()
	defer all.mu.Unlock()
	v.users--
	if v.users == 0 {
		delete(all.byNamespace, v.namespace)
	}
	return v.users == 0
}

func startView(ctx context.Context, hub *hubclient.Hub, namespace string) *view {
	watched := append(hubclient.CollectAll(kinds.OfResources, namespace),
		hubclient.Collect(hubclient.KindSpokeCluster, ""), hubclient.Collect(hubclient.KindAssignment, ""))
	ctx, cancel := context.WithCancel(ctx)
	var watchers sync.WaitGroup
	v := &view{hub: hub, namespace: namespace, model: newModel(hub.Config.Host, namespace, len(watched)-1), stop: func() {
		cancel()
		watchers.Wait()
	}}
	for _, c := range watched {
		watchers.Go(func() { v.watchKind(ctx, c.Selection) })
	}
	watchers.Go(func() { v.probeHub(ctx) })
	return v
}
