package process

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/pprof"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
)

const off = "0"

// endpoint belongs to the process and not to a term, so that a standby is healthy and can be scraped.
type endpoint struct {
	listener net.Listener
	handler  http.Handler
}

func listen(ctx context.Context, options Options) ([]endpoint, error) {
	var endpoints []endpoint
	for _, wanted := range []struct {
		flag, address string
		handler       http.Handler
	}{
		{"--metrics-bind-address", options.metricsAddress, metricsHandler(options.profiling)},
		{"--health-probe-bind-address", options.probeAddress, probeHandler()},
	} {
		if wanted.address == off {
			continue
		}
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", wanted.address)
		if err != nil {
			for _, opened := range endpoints {
				_ = opened.listener.Close()
			}
			return nil, fmt.Errorf("%w; set %s to another address, or to 0", err, wanted.flag)
		}
		endpoints = append(endpoints, endpoint{listener: listener, handler: wanted.handler})
	}
	return endpoints, nil
}

func metricsHandler(profiling bool) http.Handler {
	mux := http.NewServeMux()
	if profiling {
		mux.HandleFunc("GET /debug/pprof/", pprof.Index)
		mux.HandleFunc("GET /debug/pprof/profile", pprof.Profile)
	}
	mux.Handle("GET /metrics", promhttp.HandlerFor(metrics.Registry, promhttp.HandlerOpts{}))
	return mux
}

// probeHandler depends on no server: a restart mends neither the hub nor the cluster's own API server.
func probeHandler() http.Handler {
	ok := func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprintln(w, "ok") }
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", ok)
	mux.HandleFunc("GET /readyz", ok)
	return mux
}

func (e endpoint) serve(ctx context.Context) error {
	server := &http.Server{Handler: e.handler, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(e.listener); !errors.Is(err, http.ErrServerClosed) {
		return fmt.Errorf("serve on %s: %w", e.listener.Addr(), err)
	}
	return nil
}
