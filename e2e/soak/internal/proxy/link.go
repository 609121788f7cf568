// Package proxy stands between one of nave's processes and an API server, on loopback, and makes the way unreliable.
package proxy

import (
	"context"
	"encoding/pem"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"sync"
	"time"

	"k8s.io/client-go/rest"

	"nave.dev/nave/pkg/pace"
)

// Link is one way to an API server. It ends TLS so as to see each request, and adds no credential of its own.
type Link struct {
	Name string

	server   *httptest.Server
	upstream http.RoundTripper

	mu                              sync.Mutex
	cutUntil, stallUntil, slowUntil time.Time
	slowBy                          time.Duration
	lags                            []*lag
	traps                           []*Trap
	lastWrite                       Write
}

// lag holds the events of some watches until it is over.
type lag struct {
	of   func(resource string) bool
	over chan struct{}
}

// Open starts a Link to a cluster.
func Open(name string, cluster *rest.Config) (*Link, error) {
	target, err := url.Parse(cluster.Host)
	if err != nil {
		return nil, err
	}
	l := &Link{Name: name}
	if l.upstream, err = rest.TransportFor(rest.AnonymousClientConfig(cluster)); err != nil {
		return nil, err
	}
	unheard := log.New(io.Discard, "", 0)
	l.server = httptest.NewUnstartedServer(&httputil.ReverseProxy{
		Rewrite:       func(r *httputil.ProxyRequest) { r.SetURL(target) },
		Transport:     l,
		FlushInterval: -1,
		ErrorLog:      unheard,
		// A broken link gives no answer at all.
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
	})
	l.server.EnableHTTP2, l.server.Config.ErrorLog = true, unheard
	l.server.Config.ConnState = func(connection net.Conn, state http.ConnState) {
		if state == http.StateNew && l.isCut() {
			_ = connection.Close()
		}
	}
	l.server.StartTLS()
	return l, nil
}

// URL is the Link's address.
func (l *Link) URL() string { return l.server.URL }

// Authority returns the certificate to trust at that address, as PEM.
func (l *Link) Authority() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: l.server.Certificate().Raw})
}

// Close ends the Link and all that goes through it.
func (l *Link) Close() {
	l.Cut(time.Hour)
	l.server.Close()
}

// Cut closes the Link's connections, and each new one for some time.
func (l *Link) Cut(span time.Duration) {
	l.extend(&l.cutUntil, span)
	l.server.CloseClientConnections()
}

// Stall holds all requests and answers for some time, with no error, and then lets them through.
func (l *Link) Stall(span time.Duration) { l.extend(&l.stallUntil, span) }

// Lag holds the events of the watches of some resources, such as "pods", so that a process acts on caches that are
// behind, and behind each other.
func (l *Link) Lag(of func(resource string) bool) (end func()) {
	begun := &lag{of: of, over: make(chan struct{})}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lags = append(l.lags, begun)
	return sync.OnceFunc(func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.lags = slices.DeleteFunc(l.lags, func(other *lag) bool { return other == begun })
		close(begun.over)
	})
}

// Slow delays each request, and each piece of an answer, for some time.
func (l *Link) Slow(span, by time.Duration) {
	l.extend(&l.slowUntil, span)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.slowBy = by
}

func (l *Link) extend(until *time.Time, span time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if end := time.Now().Add(span); end.After(*until) {
		*until = end
	}
}

func (l *Link) isCut() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return time.Now().Before(l.cutUntil)
}

// delay takes the resource that a request watches, if it does.
func (l *Link) delay(ctx context.Context, watched string) error {
	l.mu.Lock()
	wait, lags := time.Until(l.stallUntil), slices.Clone(l.lags)
	if time.Now().Before(l.slowUntil) {
		wait = max(wait, l.slowBy)
	}
	l.mu.Unlock()
	if wait > 0 {
		pace.Sleep(ctx, wait)
	}
	for _, lag := range lags {
		if watched != "" && lag.of(watched) {
			select {
			case <-lag.over:
			case <-ctx.Done():
			}
		}
	}
	return ctx.Err()
}

// RoundTrip implements http.RoundTripper for the Link's own server.
func (l *Link) RoundTrip(request *http.Request) (*http.Response, error) {
	if err := l.delay(request.Context(), ""); err != nil {
		return nil, err
	}
	if trap := l.noteWrite(request); trap != nil {
		return trap.spring(request, l.upstream)
	}
	response, err := l.upstream.RoundTrip(request)
	// An upgraded connection's body has to stay writable.
	if err == nil && response.StatusCode != http.StatusSwitchingProtocols {
		watched := ""
		if request.URL.Query().Has("watch") {
			watched = resourceOf(request.URL.Path)
		}
		response.Body = delayed{ReadCloser: response.Body, delay: func() error { return l.delay(request.Context(), watched) }}
	}
	return response, err
}

type delayed struct {
	io.ReadCloser
	delay func() error
}

func (d delayed) Read(into []byte) (int, error) {
	n, err := d.ReadCloser.Read(into)
	if err := d.delay(); err != nil {
		return 0, err
	}
	return n, err
}
