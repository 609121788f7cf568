package process

import (
	"errors"
	"net/http"

	utilnet "k8s.io/apimachinery/pkg/util/net"
)

// stoppableInformers keeps informers quick to stop while the API server is down, which is just when a term ends.
//
// When the connection for a streamed list is refused, client-go sleeps for up to a minute without regard to its
// context. After any other error it tries a plain list, whose backoff does end with the context.
type stoppableInformers struct {
	next http.RoundTripper
}

func (t stoppableInformers) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(request)
	if utilnet.IsConnectionRefused(err) && request.URL.Query().Has("sendInitialEvents") {
		return nil, errors.New(err.Error())
	}
	return response, err
}

// WrappedRoundTripper lets client-go find the TLS settings and idle connections underneath.
func (t stoppableInformers) WrappedRoundTripper() http.RoundTripper {
	return t.next
}
