package heartbeat

import (
	"context"
	"errors"
	"regexp"
	"strings"
	"sync"

	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"

	"nave.dev/nave/pkg/kube"
)

const (
	// failuresForFault is how many probes in a row have to fail before the agent reports a fault.
	failuresForFault = 2
	// freshTries is how many new connections a probe tries.
	freshTries = 3
)

var failedCheck = regexp.MustCompile(`(?m)^\[-\](\S+) failed`)

// health follows whether the cluster's own API server works.
type health struct {
	mu       sync.Mutex
	failures int
	cause    string
}

// probe asks on the agent's own connection first. During a rolling restart that may lead to a server that has gone, and a
// load balancer may offer such a server for a while yet, so a failure counts only if new connections fail too.
func (h *health) probe(ctx context.Context, spoke, afresh rest.Interface) {
	body, err := askReady(ctx, 1, spoke.Get)
	if err != nil {
		body, err = askReady(ctx, freshTries, func() *rest.Request { return afresh.Get().SetHeader("Connection", "close") })
	}
	// When the agent loses its leadership, its requests are cancelled before ctx is. That says nothing about the server.
	if ctx.Err() == nil && !errors.Is(err, context.Canceled) {
		h.observe(body, err)
	}
}

// askReady leaves out the check that fails as soon as a server is told to stop. That server goes on serving the connections
// that it has, for as long as its --shutdown-delay-duration.
func askReady(ctx context.Context, tries int, request func() *rest.Request) (body []byte, err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	for range tries {
		body, err = request().AbsPath("/readyz").Param("exclude", "shutdown").MaxRetries(0).DoRaw(ctx)
		if err == nil || ctx.Err() != nil {
			break
		}
	}
	return body, err
}

// connectingAfresh returns a client that shares no connection with the agent's, as one for HTTP/2 would.
func connectingAfresh(spoke *rest.Config) (*discovery.DiscoveryClient, error) {
	config := rest.CopyConfig(spoke)
	config.NextProtos = []string{"http/1.1"}
	return discovery.NewDiscoveryClientForConfig(config)
}

// observe keeps the first cause of an outage, since each new wording would be a write on the hub.
func (h *health) observe(body []byte, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if err == nil {
		h.failures, h.cause = 0, ""
		return
	}
	h.failures++
	if h.failures == failuresForFault {
		h.cause = causeOf(body, err)
	}
}

// fault returns why the API server does not work, or "" if it does.
func (h *health) fault() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.cause
}

func causeOf(body []byte, err error) string {
	var failed []string
	for _, match := range failedCheck.FindAllSubmatch(body, 3) {
		failed = append(failed, string(match[1]))
	}
	if len(failed) > 0 {
		return "it fails its checks of " + strings.Join(failed, ", ")
	}
	return kube.Explain(err)
}
