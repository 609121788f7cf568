package heartbeat

import (
	"context"
	"errors"
	"regexp"
	"strings"
	"sync"

	"k8s.io/client-go/rest"

	"nave.dev/nave/internal/kube"
)

// failuresForFault lets one lost probe, as when one of several API servers restarts, pass.
const failuresForFault = 2

var failedCheck = regexp.MustCompile(`(?m)^\[-\](\S+) failed`)

// health follows whether the cluster's own API server works.
type health struct {
	mu       sync.Mutex
	failures int
	cause    string
}

func (h *health) probe(ctx context.Context, spoke rest.Interface) {
	probeCtx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	body, err := spoke.Get().AbsPath("/readyz").MaxRetries(0).DoRaw(probeCtx)
	// A deposed leader's requests are cancelled before its context is, which says nothing of the server.
	if ctx.Err() == nil && !errors.Is(err, context.Canceled) {
		h.record(body, err)
	}
}

// record keeps the first cause of an outage, since each new wording would be a write on the hub.
func (h *health) record(body []byte, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if err == nil {
		h.failures, h.cause = 0, ""
	} else if h.failures++; h.failures == failuresForFault {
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
