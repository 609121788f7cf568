// Package gateway passes calls for pods, logs and terminals on to the agents, through the tunnels that they keep open.
// It also takes Workflows' webhooks.
package gateway

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/coder/websocket"
	"golang.org/x/time/rate"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/internal/names"
	"nave.dev/nave/pkg/tunnel"
	"nave.dev/nave/pkg/ui"
)

// Off is the address that turns the gateway off.
const Off = "0"

// Options are the gateway's settings.
type Options struct {
	Address string
	// URL is where callers reach Address without the API server's proxy, if anywhere.
	URL string
}

type gateway struct {
	// hub reads nave's kinds from a cache, and live reads from the API server.
	hub      client.Client
	live     client.Reader
	reviews  *rate.Limiter
	tunnels  *tunnels
	calls    *tally
	webhooks webhooks
	serving  sync.WaitGroup
}

// Setup adds the gateway to the manager of one term, since the agents' tunnels must all end in one process.
func Setup(ctx context.Context, mgr manager.Manager, options Options) error {
	if options.Address == Off {
		return mgr.Add(manager.RunnableFunc(notice{writer: mgr.GetClient(), reader: mgr.GetAPIReader(), off: true}.post))
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", options.Address)
	if err != nil {
		return fmt.Errorf("%w; set --gateway-bind-address to another address, or to 0", err)
	}
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	if address, is := listener.Addr().(*net.TCPAddr); is && options.URL == "" && address.IP.IsLoopback() {
		// No proxy can reach it there.
		options.URL = "http://" + address.String()
	}
	g := &gateway{
		hub: mgr.GetClient(), live: mgr.GetAPIReader(), reviews: rate.NewLimiter(reviewsASecond, reviewBurst),
		tunnels: newTunnels(mgr.GetCache()), calls: newTally(maxCallsOfNamespace),
		webhooks: webhooks{hub: mgr.GetClient(), cache: mgr.GetCache(), live: mgr.GetAPIReader(), limiters: lru.New(pacedWorkflows)},
	}
	return errors.Join(
		mgr.GetFieldIndexer().IndexField(ctx, &v1alpha1.Assignment{}, byScope, scopeKeys),
		g.tunnels.watch(ctx, mgr.GetCache()),
		keepAccounts(mgr),
		mgr.Add(manager.RunnableFunc(notice{writer: mgr.GetClient(), reader: mgr.GetAPIReader(), url: options.URL}.post)),
		mgr.Add(manager.RunnableFunc(func(ctx context.Context) error { return g.serve(ctx, listener) })),
	)
}

func (g *gateway) serve(ctx context.Context, listener net.Listener) error {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /v1/tunnels/{cluster}", g.serveTunnel)
	mux.HandleFunc("GET /v1/namespaces/{namespace}/{verb}", g.serveCall)
	mux.HandleFunc("GET /v1/namespaces/{namespace}/sessions/{name}/{uid}", g.serveCall)
	mux.Handle("POST "+names.WebhookPath("{namespace}", "{name}"), g.webhooks)
	mux.Handle("GET "+ui.TerminalPath, ui.Terminal())
	server := &http.Server{
		Handler: mux, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: time.Minute, MaxHeaderBytes: 32 << 10,
		BaseContext: func(net.Listener) context.Context { return ctx },
	}
	defer g.serving.Wait()
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(listener); ctx.Err() == nil {
		return fmt.Errorf("serve the gateway: %w", err)
	}
	return nil
}

// upgrade runs use on the request's WebSocket, and closes that when use returns or the term ends.
func (g *gateway) upgrade(w http.ResponseWriter, r *http.Request, use func(net.Conn)) {
	g.serving.Add(1)
	defer g.serving.Done()
	// Any origin may call: a page has nothing to send but a token that it was given.
	socket, err := websocket.Accept(w, r, &websocket.AcceptOptions{Subprotocols: []string{tunnel.Protocol}, InsecureSkipVerify: true})
	if err != nil {
		return
	}
	conn := tunnel.Adapt(socket)
	defer conn.Close()
	defer context.AfterFunc(r.Context(), func() { _ = conn.Close() })()
	use(conn)
}
