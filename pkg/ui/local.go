package ui

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"time"

	"nave.dev/nave/pkg/tunnel"
)

// Local serves pages on loopback, and calls that act with the credentials of the process. Other pages in the user's
// browser, and other users of the machine, can reach that port too, so a call needs the link's secret and its origin.
type Local struct {
	listener net.Listener
	secret   string
	mux      *http.ServeMux
}

// Listen takes a port, or with 0 a free one. The terminal's page is served from the start.
func Listen(ctx context.Context, port uint16) (*Local, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(int(port))))
	if err != nil {
		return nil, fmt.Errorf("open a local port: %w", err)
	}
	l := &Local{listener: listener, secret: rand.Text(), mux: http.NewServeMux()}
	l.mux.Handle("GET "+TerminalPath, Terminal())
	return l, nil
}

func (l *Local) origin() string {
	return "http://" + l.listener.Addr().String()
}

// TerminalLink returns the address of a Session's terminal.
func (l *Local) TerminalLink(sessionPath string) string {
	return TerminalLink(l.origin(), sessionPath, l.secret)
}

// OfferDashboard adds the dashboard's page, and returns the address to open.
func (l *Local) OfferDashboard() string {
	l.mux.Handle("GET /", Dashboard())
	return l.origin() + "/#token=" + l.secret
}

// HandleCall adds a call that only a page of the link may make. It has to be a POST or a WebSocket, since a browser
// names its origin for no other.
func (l *Local) HandleCall(pattern string, handler http.HandlerFunc) {
	l.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Origin") != l.origin() || subtle.ConstantTimeCompare([]byte(tunnel.TokenOf(r)), []byte(l.secret)) != 1 {
			http.Error(w, "open the link that nave printed", http.StatusForbidden)
			return
		}
		handler(w, r)
	})
}

// Serve returns nil when ctx ends.
func (l *Local) Serve(ctx context.Context) error {
	server := &http.Server{
		Handler: http.HandlerFunc(l.route), ReadHeaderTimeout: 10 * time.Second,
		BaseContext: func(net.Listener) context.Context { return ctx },
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(l.listener); ctx.Err() == nil {
		return fmt.Errorf("serve %s: %w", l.origin(), err)
	}
	return nil
}

// route answers to the port's own address only, since any name may have been rebound to it.
func (l *Local) route(w http.ResponseWriter, r *http.Request) {
	if r.Host != l.listener.Addr().String() {
		http.Error(w, "open the link that nave printed, at "+l.origin(), http.StatusMisdirectedRequest)
		return
	}
	l.mux.ServeHTTP(w, r)
}
