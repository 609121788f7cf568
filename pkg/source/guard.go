package source

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"nave.dev/nave/pkg/names"
)

const (
	// maxArchive bounds a chart's archive, and maxDownload any other answer of a server.
	maxArchive  = 16 << 20
	maxDownload = 128 << 20

	answerTimeout = 30 * time.Second
)

// guard sees every HTTP request for a place, whichever redirect, index or library has led to it.
type guard struct {
	Place
	// home is the host that the login is for.
	home string
	next http.RoundTripper
}

func newGuard(place Place, address *url.URL) (*guard, error) {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.ResponseHeaderTimeout = answerTimeout
	if len(place.Login.Authority) > 0 {
		roots, err := x509.SystemCertPool()
		if err != nil {
			return nil, err
		}
		if !roots.AppendCertsFromPEM(place.Login.Authority) {
			return nil, errors.New("the ca.crt in the login's Secret has no certificate in PEM")
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	}
	return &guard{Place: place, home: hostOf(address), next: transport}, nil
}

// RoundTrip is for Helm repositories and Git. It adds the login itself, so that no library can pass that on.
func (g *guard) RoundTrip(request *http.Request) (*http.Response, error) {
	if err := g.Allowed.Check(request.URL); err != nil {
		return nil, err
	}
	request = request.Clone(request.Context())
	request.Header.Del("Authorization")
	if g.Login.Password != "" && request.URL.Scheme == "https" && hostOf(request.URL) == g.home {
		request.SetBasicAuth(g.Login.Username, g.Login.Password)
	}
	return g.send(request)
}

func (g *guard) send(request *http.Request) (*http.Response, error) {
	if request.Header.Get("User-Agent") == "" {
		request.Header.Set("User-Agent", "nave/"+names.Version)
	}
	response, err := g.next.RoundTrip(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, maxDownload)
	}
	return response, err
}

var errNotModified = errors.New("not modified")

// get downloads a file, unless it still has the given ETag.
func (g *guard) get(address *url.URL, etag string, limit int64) (body []byte, newETag string, _ error) {
	request, err := http.NewRequestWithContext(context.Background(), http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, "", err
	}
	if etag != "" {
		request.Header.Set("If-None-Match", etag)
	}
	response, err := (&http.Client{Transport: g}).Do(request)
	if err != nil {
		return nil, "", err
	}
	defer response.Body.Close()
	switch code := response.StatusCode; {
	case code == http.StatusNotModified && etag != "":
		return nil, etag, errNotModified
	case code == http.StatusUnauthorized || code == http.StatusForbidden:
		return nil, "", fmt.Errorf("%s answers %d %s; %s", address, code, http.StatusText(code), adviceOnLogin)
	case code != http.StatusOK:
		return nil, "", fmt.Errorf("%s answers %d %s", address, code, http.StatusText(code))
	}
	body, err = readAtMost(response.Body, limit, address.String())
	return body, response.Header.Get("ETag"), err
}

const adviceOnLogin = "check the login in the Secret that source.secretName names, which goes only to the source's own host"

func readAtMost(in io.Reader, limit int64, what string) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(in, limit+1))
	if int64(len(data)) > limit {
		return nil, fmt.Errorf("%s is over the limit of %d MiB", what, limit>>20)
	}
	return data, err
}
