package process

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/pprof"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
)

const off = "0"

// listen opens the process's endpoints. They belong to no term's manager, so that a standby is healthy and can be scraped.
func listen(ctx context.Context, options Options) ([]*manager.Server, error) {
	var servers []*manager.Server
	for _, endpoint := range []struct {
		name, address string
		handler       http.Handler
	}{
		{"metrics", options.metricsAddress, metricsHandler(options.profiling)},
		{"health-probe", options.probeAddress, probeHandler()},
	} {
		if endpoint.address == off {
			continue
		}
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", endpoint.address)
		if err != nil {
			for _, opened := range servers {
				_ = opened.Listener.Close()
			}
			return nil, fmt.Errorf("%w; set --%s-bind-address to another address, or to 0", err, endpoint.name)
		}
		servers = append(servers, &manager.Server{
			Name: endpoint.name, Listener: listener, ShutdownTimeout: new(stopTimeout / 2),
			Server: &http.Server{Handler: endpoint.handler, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute},
		})
	}
	return servers, nil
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

// probeHandler checks no API server, since restarting this process would not repair one.
func probeHandler() http.Handler {
	ok := func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprintln(w, "ok") }
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", ok)
	mux.HandleFunc("GET /readyz", ok)
	return mux
}
