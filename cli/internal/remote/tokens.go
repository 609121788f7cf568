package remote

import (
	"context"
	"sync"

	"nave.dev/nave/cli/internal/hubclient"
)

// Tokens keeps the tokens with which a long-running command views namespaces, so that it need not request one for each call. A
// nil Tokens keeps none.
type Tokens struct {
	byNamespace sync.Map
}

// use calls do with a Gateway for viewing a namespace. A failure drops the token, which may have been revoked.
func (t *Tokens) use(ctx context.Context, hub *hubclient.Hub, namespace string, do func(Gateway) error) (err error) {
	if t == nil {
		t = &Tokens{}
	}
	kept, _ := t.byNamespace.Load(namespace)
	gateway, _ := kept.(Gateway)
	if !gateway.Fresh() {
		gateway, err = ConnectToView(ctx, hub, namespace)
		if err != nil {
			return err
		}
		t.byNamespace.Store(namespace, gateway)
	}
	err = do(gateway)
	if err != nil && ctx.Err() == nil {
		t.byNamespace.Delete(namespace)
	}
	return err
}
