package dashboard

import (
	"context"
	"time"

	"nave.dev/nave/cli/internal/hubclient"
	"nave.dev/nave/cli/internal/remote"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/pace"
	"nave.dev/nave/pkg/tunnel"
)

const probeInterval = 4 * time.Second

// probeHub detects what a watch does not: a connection that has gone silent, a login that has expired, and a hub whose
// API server runs while `nave hub` does not.
func (v *view) probeHub(ctx context.Context) {
	liveness := hubclient.Liveness{Hub: v.hub, Borrow: func(ctx context.Context) (tunnel.Route, error) {
		gateway, err := remote.ConnectToView(ctx, v.hub, v.namespace)
		return gateway.Route, err
	}}
	for going := true; going; going = pace.Sleep(ctx, probeInterval) {
		_, err := kube.Probe(ctx, v.hub.Config)
		v.model.probed(err == nil && liveness.Idle(ctx), err)
	}
}
