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
func stoppableInformers(request *http.Request, next http.RoundTripper) (*http.Response, error) {
	response, err := next.RoundTrip(request)
	if utilnet.IsConnectionRefused(err) && request.URL.Query().Has("sendInitialEvents") {
		return nil, errors.New(err.Error())
	}
	return response, err
}
