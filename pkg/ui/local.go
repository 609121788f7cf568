package ui

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/coder/websocket"

	"nave.dev/nave/pkg/tunnel"
)

// Local serves one Session's terminal on loopback, with the credentials of the process. Other pages in the user's
// browser, and other users of the machine, can reach that port too, so a call needs the link's secret and its origin.
type Local struct {
	listener    net.Listener
	sessionPath string
	secret      string
	attach      func(context.Context, tunnel.Request) (*tunnel.Conn, error)
}

// Listen takes a free port. attach passes a call on to the gateway.
func Listen(ctx context.Context, sessionPath string, attach func(context.Context, tunnel.Request) (*tunnel.Conn, error)) (*Local, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("open a local port: %w", err)
	}
	return &Local{listener: listener, sessionPath: sessionPath, secret: rand.Text(), attach: attach}, nil
}

func (l *Local) origin() string {
	return "http://" + l.listener.Addr().String()
}

// Link returns the address to open.
func (l *Local) Link() string {
	return TerminalLink(l.origin(), l.sessionPath, l.secret)
}

// Serve returns nil when ctx ends.
func (l *Local) Serve(ctx context.Context) error {
	mux := http.NewServeMux()
	mux.Handle("GET "+TerminalPath, Terminal())
	mux.HandleFunc("GET "+l.sessionPath, l.serveCall)
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second, BaseContext: func(net.Listener) context.Context { return ctx }}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(l.listener); ctx.Err() == nil {
		return fmt.Errorf("serve the terminal: %w", err)
	}
	return nil
}

func (l *Local) serveCall(w http.ResponseWriter, r *http.Request) {
	// The origin is compared with the port's own address, and not with Host, which a rebound name would match.
	if r.Header.Get("Origin") != l.origin() || subtle.ConstantTimeCompare([]byte(tunnel.TokenOf(r)), []byte(l.secret)) != 1 {
		http.Error(w, "open the link that `nave shell --web` printed", http.StatusForbidden)
		return
	}
	socket, err := websocket.Accept(w, r, &websocket.AcceptOptions{Subprotocols: []string{tunnel.Protocol}})
	if err != nil {
		return
	}
	var listening sync.WaitGroup
	defer listening.Wait()
	page := tunnel.NewConn(tunnel.Adapt(socket))
	defer page.Close()
	ctx, hangUp := context.WithCancel(r.Context())
	defer hangUp()
	context.AfterFunc(ctx, page.Close)
	request, err := page.Request()
	if err != nil {
		return
	}
	gateway, err := l.attach(ctx, request)
	listening.Go(func() {
		page.Listen(func(frame tunnel.Frame) {
			if gateway != nil {
				_ = gateway.Send(frame)
			}
		}, hangUp)
	})
	outcome := tunnel.Failure(err)
	if err == nil {
		if outcome, err = tunnel.Forward(gateway, page); err != nil {
			outcome.Error = "The connection to the gateway was lost"
		}
		gateway.Close()
	}
	page.Finish(outcome, ctx.Done())
}
