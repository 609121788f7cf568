package source

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"net/url"
	"syscall"
)

const maxHookRedirects = 5

// ErrHookNotAllowed means that a webhook's URL is under none of the allowed prefixes.
var ErrHookNotAllowed = errors.New("is not under the hub's --allowed-urls")

// Hook is a webhook to post to. Any part of its URL may be a credential, and a server may repeat that in its answer. So no
// error of a Hook quotes the URL or the server, or wraps an error that does.
type Hook struct {
	address string
	client  *http.Client
}

// HookAnswer is all that is read of a webhook's answer.
type HookAnswer struct {
	Code int
	// RetryAfter is the header of that name, as the server sent it.
	RetryAfter string
}

// NewHook checks a URL. Its errors complete the words "the URL".
func NewHook(address string, allowed Allowed) (*Hook, error) {
	parsed, err := parseURL(address)
	if err != nil || (parsed.Scheme != "https" && parsed.Scheme != "http") {
		return nil, errors.New("is malformed, or does not start with https:// or http://")
	}
	if allowed.Check(parsed) != nil {
		return nil, ErrHookNotAllowed
	}
	place := Place{Allowed: allowed}
	if parsed.User != nil {
		place.Login.Username = parsed.User.Username()
		place.Login.Password, _ = parsed.User.Password()
		if parsed.Scheme != "https" || place.Login.Password == "" {
			return nil, errors.New("has a login, which needs both https:// and a password")
		}
	}
	transport, err := newGuard(place, parsed)
	if err != nil {
		return nil, err
	}
	return &Hook{address: address, client: &http.Client{Transport: transport, CheckRedirect: redirectPost}}, nil
}

// redirectPost follows only 307 and 308. After the others Go sends a GET without the body, whose success would be no delivery.
func redirectPost(request *http.Request, earlier []*http.Request) error {
	if request.Method != http.MethodPost || len(earlier) > maxHookRedirects {
		return http.ErrUseLastResponse
	}
	request.Header.Del("Referer")
	request.Close = true
	return nil
}

// Post sends a JSON document. Its errors complete the words "the receiver".
func (h *Hook) Post(ctx context.Context, document []byte) (HookAnswer, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, h.address, bytes.NewReader(document))
	if err != nil {
		return HookAnswer{}, discreet(err)
	}
	request.Header.Set("Content-Type", "application/json")
	// Go logs whatever a server sends on an idle connection.
	request.Close = true
	response, err := h.client.Do(request)
	if err != nil {
		return HookAnswer{}, discreet(err)
	}
	defer response.Body.Close()
	return HookAnswer{Code: response.StatusCode, RetryAfter: response.Header.Get("Retry-After")}, nil
}

// discreet puts fixed words in the place of an error of net/http.
func discreet(err error) error {
	var failed *url.Error
	switch {
	case has[*refusedError](err):
		return errors.New("redirects to a URL that is not under the hub's --allowed-urls")
	case has[*net.DNSError](err):
		return errors.New("has a host name that does not resolve")
	case has[*tls.CertificateVerificationError](err):
		return errors.New("has a certificate that the hub does not trust")
	case errors.Is(err, syscall.ECONNREFUSED):
		return errors.New("refuses the connection")
	case errors.As(err, &failed) && failed.Timeout():
		return errors.New("does not answer in time")
	}
	return errors.New("cannot be reached, or gives no HTTP answer")
}

func has[E error](err error) bool {
	_, found := errors.AsType[E](err)
	return found
}
