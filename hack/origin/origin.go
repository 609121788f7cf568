// Package origin serves charts and Git repositories for tests and the bench: a Helm repository, an OCI registry and Git over HTTP,
// all on one port, and Git over SSH. Git needs the program git.
package origin

import (
	"context"
	"crypto/tls"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/google/go-containerregistry/pkg/registry"
	"k8s.io/client-go/util/cert"
)

// Options describe a Server.
type Options struct {
	// Address defaults to a free port on loopback.
	Address string
	TLS     bool
	// Password, if set, has to come with each request, for the user User.
	Password string
}

// User is the user of every login.
const User = "robot"

// Request is one that a Server has had.
type Request struct {
	Path     string
	LoggedIn bool
}

// Server has the Helm repository at /charts, the registry at /v2, and Git repositories under /git.
type Server struct {
	*httptest.Server
	options Options
	// dir has the Git repositories.
	dir string

	mu        sync.Mutex
	registry  http.Handler
	entries   map[string][]entry
	archives  map[string][]byte
	requests  []Request
	intercept func(http.ResponseWriter, *http.Request) bool
}

// Start starts a server. Close it.
func Start(options Options) (_ *Server, err error) {
	s := &Server{options: options}
	if s.dir, err = os.MkdirTemp("", "nave-origin-"); err != nil {
		return nil, err
	}
	s.Reset()
	s.Server = httptest.NewUnstartedServer(http.HandlerFunc(s.serve))
	s.Config.ErrorLog = log.New(io.Discard, "", 0)
	if options.Address != "" {
		_ = s.Listener.Close()
		if s.Listener, err = new(net.ListenConfig).Listen(context.Background(), "tcp", options.Address); err != nil {
			return nil, err
		}
	}
	if !options.TLS {
		s.Start()
		return s, nil
	}
	pair, err := tls.X509KeyPair(certificate())
	s.TLS = &tls.Config{Certificates: []tls.Certificate{pair}}
	s.StartTLS()
	return s, err
}

// certificate is the one of all servers, with its authority and its key. It is also for the name localhost.
var certificate = sync.OnceValues(func() (chain, key []byte) {
	chain, key, _ = cert.GenerateSelfSignedCertKey("localhost", []net.IP{net.IPv4(127, 0, 0, 1)}, nil) // Without one, Start fails.
	return chain, key
})

// Close ends the server, and removes its repositories.
func (s *Server) Close() {
	s.CloseClientConnections()
	s.Server.Close()
	_ = os.RemoveAll(s.dir)
}

// Host is the server's host and port.
func (s *Server) Host() string {
	return s.Listener.Addr().String()
}

// Authority is the certificate of a server with TLS, as PEM.
func (s *Server) Authority() []byte {
	chain, _ := certificate()
	return chain
}

// Intercept has a function see each request first, and answer those for which it returns true. With nil, that ends.
func (s *Server) Intercept(answer func(http.ResponseWriter, *http.Request) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.intercept = answer
}

// Fail makes the server answer everything with an error, until Intercept is called.
func (s *Server) Fail() {
	s.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		w.WriteHeader(http.StatusServiceUnavailable)
		return true
	})
}

// Requests returns those so far whose path ends in a suffix.
func (s *Server) Requests(suffix string) []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.requests), func(r Request) bool { return !strings.HasSuffix(r.Path, suffix) })
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	user, password, loggedIn := r.BasicAuth()
	s.mu.Lock()
	s.requests = append(s.requests, Request{Path: r.URL.Path, LoggedIn: loggedIn})
	intercept, charts := s.intercept, s.registry
	s.mu.Unlock()
	switch {
	case intercept != nil && intercept(w, r):
	case s.options.Password != "" && (user != User || password != s.options.Password):
		w.Header().Set("WWW-Authenticate", `Basic realm="origin"`)
		w.WriteHeader(http.StatusUnauthorized)
	case strings.HasPrefix(r.URL.Path, "/v2/"):
		charts.ServeHTTP(w, r)
	case strings.HasPrefix(r.URL.Path, "/git/"):
		s.serveGit(w, r)
	default:
		s.serveCharts(w, r)
	}
}

// Reset makes the server as it was when it started.
func (s *Server) Reset() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.registry = registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	s.entries, s.archives, s.requests, s.intercept = map[string][]entry{}, map[string][]byte{}, nil, nil
	_ = os.RemoveAll(s.Worktree())
}
