package kube

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"time"

	"k8s.io/client-go/rest"
)

// WithPatience returns a copy of config whose requests fail when their answer has not begun within the limit. Unlike
// rest.Config.Timeout, it cuts no watch short, and does not count the time that a login plugin takes.
func WithPatience(config *rest.Config, limit time.Duration) *rest.Config {
	config = rest.CopyConfig(config)
	Intercept(config, func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
		return sendWithin(limit, request, next)
	})
	return config
}

func sendWithin(limit time.Duration, request *http.Request, next http.RoundTripper) (*http.Response, error) {
	ctx, cancel := context.WithCancel(request.Context())
	timer := time.AfterFunc(limit, cancel)
	response, err := next.RoundTrip(request.WithContext(ctx))
	expired := !timer.Stop()
	if err != nil {
		cancel()
		if expired {
			return nil, fmt.Errorf("no answer within %s", limit)
		}
		return nil, err
	}
	// An upgraded connection's body has to stay writable.
	if response.StatusCode != http.StatusSwitchingProtocols {
		response.Body = &cancelOnClose{ReadCloser: response.Body, cancel: cancel}
	}
	return response, nil
}

type cancelOnClose struct {
	io.ReadCloser
	cancel context.CancelFunc
}

func (b *cancelOnClose) Close() error {
	defer b.cancel()
	return b.ReadCloser.Close()
}
