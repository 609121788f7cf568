// Package gateway passes calls for pods, logs, terminals and API servers on to the agents, through the tunnels that they keep open.
// It also takes Workflows' webhooks, and shows each namespace its view of the fleet.
package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"sync"
	"time"

	"github.com/coder/websocket"
	"github.com/go-logr/logr"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/names"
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
	// AllowedURLs is as in tunnel.Notice.
	AllowedURLs []string
}

type gateway struct {
	// hub reads nave's kinds from a cache, and live reads from the API server.
	hub      client.Client
	live     client.Reader
	rates    *rates
	tunnels  *tunnels
	calls    *openLimit
	requests *requestLimits
	links    *links
	webhooks webhooks
	views    *views
	serving  sync.WaitGroup
}

// Setup adds the gateway to the manager that runs while this process leads, since all tunnels must end in one process.
func Setup(ctx context.Context, mgr manager.Manager, options Options, silence Silence) (Lookups, error) {
	// The ServiceAccounts are needed even if the gateway is off: without them, a caller could not find that out.
	if err := errors.Join(mgr.GetFieldIndexer().IndexField(ctx, &v1alpha1.Assignment{}, byScope, scopeKeys), keepAccounts(mgr)); err != nil {
		return Lookups{}, err
	}
	announcer := announcer{writer: mgr.GetClient(), reader: mgr.GetAPIReader()}
	if options.Address == Off {
		return Lookups{}, mgr.Add(manager.RunnableFunc(announcer.keep))
	}
	listener, err := announcer.listen(ctx, options)
	if err != nil {
		return Lookups{}, err
	}
	server, err := discovery.NewDiscoveryClientForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return Lookups{}, err
	}
	g := &gateway{
		hub: mgr.GetClient(), live: mgr.GetAPIReader(), rates: newRates(server.RESTClient()),
		tunnels: newTunnels(mgr.GetCache()), calls: newOpenLimit(maxCallsOfNamespace),
		requests: newRequestLimits(), links: newLinks(), webhooks: newWebhooks(mgr),
		views: newViews(mgr.GetCache(), mgr.GetAPIReader(), silence),
	}
	return Lookups{g.tunnels}, errors.Join(
		g.tunnels.watch(ctx, mgr.GetCache()),
		g.links.watch(ctx, mgr.GetCache()),
		mgr.Add(manager.RunnableFunc(announcer.keep)),
		mgr.Add(manager.RunnableFunc(func(ctx context.Context) error { return g.serve(ctx, listener) })),
	)
}

// listen opens the gateway's port until ctx ends, and prepares the notice that announces it. The port serves TLS unless it
// is on loopback.
func (n *announcer) listen(ctx context.Context, options Options) (net.Listener, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", options.Address)
	if err != nil {
		return nil, fmt.Errorf("%w; set --gateway-bind-address to another address, or to 0", err)
	}
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	address, err := netip.ParseAddrPort(listener.Addr().String())
	if err != nil {
		return nil, err
	}
	n.gateway = &tunnel.Notice{Published: options.URL, Version: names.Version, Port: strconv.Itoa(int(address.Port())), AllowedURLs: options.AllowedURLs}
	if address.Addr().IsLoopback() {
		// The API server's proxy cannot reach a loopback address, so callers need a URL.
		n.gateway.Published = cmp.Or(options.URL, "http://"+address.String())
		return listener, nil
	}
	published, err := url.Parse(options.URL)
	if err != nil {
		return nil, err
	}
	n.certificates = &certificates{published: published.Hostname()}
	return n.certificates.secure(listener), nil
}

func (g *gateway) serve(ctx context.Context, listener net.Listener) error {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /v1/tunnels/{cluster}", g.serveTunnel)
	mux.HandleFunc("GET "+tunnel.CallPath("{namespace}", tunnel.API), g.serveLink)
	mux.HandleFunc("GET /v1/namespaces/{namespace}/{verb}", g.serveCall)
	mux.HandleFunc("GET /v1/namespaces/{namespace}/sessions/{name}/{uid}", g.serveCall)
	mux.Handle("POST "+names.WebhookPath("{namespace}", "{name}"), g.webhooks)
	mux.Handle("GET "+ui.TerminalPath, ui.Terminal())
	marked := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set(tunnel.GatewayHeader, "1")
		mux.ServeHTTP(w, r)
	})
	server := &http.Server{
		// Whoever can reach the port could fill the log with failed handshakes.
		ErrorLog: slog.NewLogLogger(logr.ToSlogHandler(log.FromContext(ctx)), slog.LevelDebug),
		Handler:  marked, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: time.Minute, MaxHeaderBytes: 32 << 10,
		BaseContext: func(net.Listener) context.Context { return ctx },
	}
	defer g.serving.Wait()
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(listener); ctx.Err() == nil {
		return fmt.Errorf("serve the gateway: %w", err)
	}
	return nil
}

// upgrade runs use on the request's WebSocket, and closes the WebSocket when use returns or the hub stops leading.
func (g *gateway) upgrade(w http.ResponseWriter, r *http.Request, use func(net.Conn)) {
	g.serving.Add(1)
	defer g.serving.Done()
	// Any origin may call. The gateway uses no cookies, so a page can present only a token that it was given.
	socket, err := websocket.Accept(w, r, &websocket.AcceptOptions{Subprotocols: []string{tunnel.Protocol}, InsecureSkipVerify: true})
	if err != nil {
		return
	}
	conn := tunnel.Adapt(socket)
	defer conn.Close()
	defer context.AfterFunc(r.Context(), func() { _ = conn.Close() })()
	use(conn)
}
