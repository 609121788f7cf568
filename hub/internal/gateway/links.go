package gateway

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/hashicorp/yamux"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/tunnel"
)

// These bound what one holder's callers have open in the gateway. A stream may hold a window of 256 KiB, whether or not its
// request is taken.
const (
	maxLinks              = 256
	maxStreamsOfNamespace = 2048
	maxStreamsOfFleetRole = 16384
)

// links holds the WebSockets that carry requests for the spokes' API servers.
type links struct {
	open *openLimit

	mu sync.Mutex
	// byHolder has the ServiceAccount whose token has opened each link.
	byHolder map[string]map[*yamux.Session]types.UID
}

func newLinks() *links {
	return &links{open: newOpenLimit(maxLinks), byHolder: map[string]map[*yamux.Session]types.UID{}}
}

// watch closes the links of a ServiceAccount that is deleted, which is how an admin ends all that its tokens have opened.
func (l *links) watch(ctx context.Context, informers cache.Informers) error {
	_, err := kube.Watch(ctx, informers, accountMetadata(), kube.OnChange(func(before, after *metav1.PartialObjectMetadata) {
		if before == nil || (after != nil && after.UID == before.UID) {
			return
		}
		for session, account := range l.of(bearer{namespace: before.Namespace, account: before.Name}) {
			if account == before.UID {
				_ = session.Close()
			}
		}
	}))
	return err
}

func (l *links) of(b bearer) map[*yamux.Session]types.UID {
	l.mu.Lock()
	defer l.mu.Unlock()
	return maps.Clone(l.byHolder[b.holder()])
}

func (l *links) add(b bearer, session *yamux.Session) (remove func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	holder := b.holder()
	if l.byHolder[holder] == nil {
		l.byHolder[holder] = map[*yamux.Session]types.UID{}
	}
	l.byHolder[holder][session] = b.accountUID
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.byHolder[holder], session)
		if len(l.byHolder[holder]) == 0 {
			delete(l.byHolder, holder)
		}
	}
}

// stillExists reports whether a token's ServiceAccount is there. The API server accepts the token for some seconds longer.
func (g *gateway) stillExists(ctx context.Context, b bearer) bool {
	account := accountMetadata()
	return g.live.Get(ctx, client.ObjectKey{Namespace: b.namespace, Name: b.account}, account) == nil && account.UID == b.accountUID
}

// linkPermit takes the fleet's roles only from nave's own namespaces, since a tenant can create a ServiceAccount of any name.
func linkPermit(namespace string) permit {
	if namespace == names.SystemNamespace {
		return userPermit(namespace, tunnel.FleetViewerAccount, tunnel.FleetAdminAccount, tunnel.ExecAccount)
	}
	if _, isMailbox := names.ClusterOf(namespace); isMailbox {
		return userPermit(namespace, tunnel.FleetViewerAccount, tunnel.FleetAdminAccount)
	}
	return userPermit(namespace, tunnel.ViewAccount, tunnel.ExecAccount)
}

func (g *gateway) serveLink(w http.ResponseWriter, r *http.Request) {
	b, allowed := g.authorize(w, r, linkPermit(r.PathValue("namespace")))
	if !allowed {
		return
	}
	free := g.links.open.take(b.holder())
	if free == nil {
		http.Error(w, fmt.Sprintf("the users of %s have %d connections open, which is the limit", b.holder(), maxLinks), http.StatusTooManyRequests)
		return
	}
	defer free()
	g.upgrade(w, r, func(conn net.Conn) {
		session, err := tunnel.AnsweringEnd(conn)
		if err != nil {
			return
		}
		defer session.Close()
		defer g.links.add(b, session)()
		if !g.stillExists(r.Context(), b) {
			return
		}
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		server := &http.Server{
			Handler: apiCaller{gateway: g, bearer: b}, ErrorLog: tunnel.Quiet(), BaseContext: func(net.Listener) context.Context { return ctx },
			ReadHeaderTimeout: tunnel.AliveInterval, IdleTimeout: time.Minute, MaxHeaderBytes: 64 << 10,
		}
		_ = server.Serve(streams{Session: session, links: g.links, bearer: b})
	})
}

// streams is the listener of one link. It ends the link that takes its holder over the limit, since a stream that was
// only closed could still be filled.
type streams struct {
	*yamux.Session
	links  *links
	bearer bearer
}

func (s streams) Accept() (net.Conn, error) {
	stream, err := s.Session.Accept()
	if err != nil {
		// yamux calls a timeout temporary, and http.Server would try again for ever.
		return nil, net.ErrClosed
	}
	room := maxStreamsOfNamespace
	if s.bearer.caller().Role.WholeCluster() {
		room = maxStreamsOfFleetRole
	}
	for session := range s.links.of(s.bearer) {
		room -= session.NumStreams()
	}
	if room < 0 {
		return nil, errors.New("too many streams")
	}
	return tunnel.Stream(stream), nil
}
