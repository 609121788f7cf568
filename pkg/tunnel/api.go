package tunnel

import (
	"context"
	"log"
	"log/slog"
	"net"
	"net/http"
	"net/http/httputil"
	"strings"
	"time"
)

// Requests to the spokes' API servers travel as plain HTTP/1.1, with one request in each stream.
//
// A caller opens one WebSocket at CallPath(scope, API), so that its token is reviewed once, and opens streams in that. The gateway
// passes each request on in a stream of the cluster's tunnel. There the HTTP starts after an Ask, and the agent's Alive and Opened.

// ClustersPath is where a caller lists the names of the clusters that its token reaches, as JSON. The query may have a
// labelSelector. A cluster's API is under ClustersPath/NAME.
const ClustersPath = "/clusters"

// CutCluster splits a request under ClustersPath into the cluster's name, and a copy of the request with the API server's path.
func CutCluster(r *http.Request) (cluster string, rest *http.Request, found bool) {
	below, found := strings.CutPrefix(r.URL.Path, ClustersPath+"/")
	if !found {
		return "", r, false
	}
	cluster, path, _ := strings.Cut(below, "/")
	rest = r.Clone(r.Context())
	rest.URL.Path, rest.URL.RawPath = "/"+path, strings.TrimPrefix(r.URL.RawPath, ClustersPath+"/"+cluster)
	return cluster, rest, true
}

// Stream returns a yamux stream whose Close also ends a Read, as net/http expects of a connection.
func Stream(conn net.Conn) net.Conn {
	return stream{conn}
}

type stream struct{ net.Conn }

func (s stream) Close() error {
	// Closing a yamux stream closes only one direction.
	_ = s.SetDeadline(time.Now())
	return s.Conn.Close()
}

// Dialer opens a stream. It ignores the network and the address, which net/http passes.
type Dialer = func(ctx context.Context, network, address string) (net.Conn, error)

// Transport sends each request in a stream of its own, which it closes after the answer.
func Transport(open Dialer) *http.Transport {
	// DisableKeepAlives would make the server close first, and the closing side cannot know that the other has read everything.
	return &http.Transport{DialContext: open, MaxIdleConnsPerHost: -1, MaxResponseHeaderBytes: 256 << 10}
}

// Quiet is the log of servers and proxies whose failures are the caller's to see, and would let a caller fill the log.
func Quiet() *log.Logger {
	return slog.NewLogLogger(slog.DiscardHandler, slog.LevelDebug)
}

// Proxy passes requests on with a transport. rewrite sets where they go, and failed answers those that got no answer.
func Proxy(transport http.RoundTripper, rewrite func(*httputil.ProxyRequest), failed func(http.ResponseWriter, error)) *httputil.ReverseProxy {
	return &httputil.ReverseProxy{
		Transport: transport, Rewrite: rewrite, ErrorLog: Quiet(),
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) { failed(w, err) },
	}
}
