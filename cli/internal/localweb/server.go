// Package localweb serves nave's web pages to the browser of the user who runs the CLI.
package localweb

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"time"

	"nave.dev/nave/pkg/tunnel"
	"nave.dev/nave/pkg/ui"
)

// Server serves pages on loopback, and calls that act with the credentials of the process. Other pages in the user's
// browser, and other users of the machine, can reach that port too, so a call needs the link's secret and its origin.
type Server struct {
	listener net.Listener
	secret   string
	mux      *http.ServeMux
	// stop ends Serve with an error.
	stop context.CancelCauseFunc
}

// Listen opens a port, or any free port for 0. The terminal's page is served from the start.
func Listen(ctx context.Context, port uint16) (*Server, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(int(port))))
	if err != nil {
		return nil, fmt.Errorf("open a local port: %w", err)
	}
	s := &Server{listener: listener, secret: rand.Text(), mux: http.NewServeMux()}
	s.mux.Handle("GET "+ui.TerminalPath, ui.Terminal())
	return s, nil
}

func (s *Server) origin() string {
	return "http://" + s.listener.Addr().String()
}

// TerminalLink returns the address of a Session's terminal.
func (s *Server) TerminalLink(sessionPath string) string {
	return ui.TerminalLink(s.origin(), sessionPath, s.secret)
}

// OfferDashboard adds the dashboard's page, and returns the address to open.
func (s *Server) OfferDashboard() string {
	s.mux.Handle("GET /", ui.Dashboard())
	return s.origin() + "/#token=" + s.secret
}

// HandleCall adds a call that only a page opened from the link may make. The call has to be a POST or a WebSocket,
// because browsers send no Origin header with other requests.
func (s *Server) HandleCall(pattern string, handler http.HandlerFunc) {
	s.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		if !s.admits(r, s.secret) {
			http.Error(w, "open the link that nave printed", http.StatusForbidden)
			return
		}
		handler(w, r)
	})
}

func (s *Server) admits(r *http.Request, secret string) bool {
	return r.Header.Get("Origin") == s.origin() && subtle.ConstantTimeCompare([]byte(tunnel.TokenOf(r)), []byte(secret)) == 1
}

// Serve returns nil when ctx ends, and an error as soon as the link may be known to somebody else.
func (s *Server) Serve(ctx context.Context) error {
	ctx, s.stop = context.WithCancelCause(ctx)
	defer s.stop(nil)
	server := &http.Server{
		Handler: http.HandlerFunc(s.route), ReadHeaderTimeout: 10 * time.Second,
		BaseContext: func(net.Listener) context.Context { return ctx },
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(s.listener); ctx.Err() == nil {
		return fmt.Errorf("serve %s: %w", s.origin(), err)
	}
	if cause := context.Cause(ctx); errors.Is(cause, errTicketTaken) {
		return cause
	}
	return nil
}

// route accepts only the listener's own address as the Host, to defeat DNS rebinding.
func (s *Server) route(w http.ResponseWriter, r *http.Request) {
	if r.Host != s.listener.Addr().String() {
		http.Error(w, "open the link that nave printed, at "+s.origin(), http.StatusMisdirectedRequest)
		return
	}
	s.mux.ServeHTTP(w, r)
}
