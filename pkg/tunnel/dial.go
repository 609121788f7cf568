package tunnel

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/coder/websocket"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/text"
)

const (
	dialPatience = 10 * time.Second
	// maxRefusal keeps a login page out of an error.
	maxRefusal = 300
)

// RefusedError is an answer that opens no WebSocket.
type RefusedError struct {
	Code    int
	Message string
	// Own says that the answer came from the gateway, and not from the API server or an Ingress.
	Own bool
}

func (e *RefusedError) Error() string {
	return fmt.Sprintf("the gateway did not take the call (%d %s): %s", e.Code, http.StatusText(e.Code), e.Message)
}

// Answered reports whether a dial came as far as the gateway itself.
func Answered(err error) bool {
	refusal, refused := errors.AsType[*RefusedError](err)
	return err == nil || (refused && refusal.Own)
}

// Dial opens a WebSocket at one of the gateway's paths. It tries the published URL first. If anything but the gateway
// answers there, such as a login page, it tries the API server's proxy. ctx bounds only the dialling.
func (r Route) Dial(ctx context.Context, path, token string) (net.Conn, error) {
	if r.Published == "" {
		return r.dialProxy(ctx, path, token)
	}
	conn, publishedErr := r.DialPublished(ctx, path, token)
	if Answered(publishedErr) {
		return conn, publishedErr
	}
	conn, err := r.dialProxy(ctx, path, token)
	if Answered(err) {
		return conn, err
	}
	return nil, fmt.Errorf("%w; and through the API server, %s", publishedErr, err.Error())
}

// DialPublished dials only the published URL. It trusts the gateway's certificate authority as well as the system's, in case
// a load balancer passes TLS through.
func (r Route) DialPublished(ctx context.Context, path, token string) (net.Conn, error) {
	if err := CheckURL(r.Published); err != nil {
		return nil, fmt.Errorf("the gateway's URL %w", err)
	}
	trusted, err := x509.SystemCertPool()
	if err != nil {
		return nil, fmt.Errorf("read the system's authorities: %w", err)
	}
	trusted.AppendCertsFromPEM([]byte(r.Authority))
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: &tls.Config{RootCAs: trusted, MinVersion: tls.VersionTLS12}}
	defer transport.CloseIdleConnections()
	return dial(ctx, http.Client{Transport: transport}, strings.TrimSuffix(r.Published, "/")+path, token)
}

func (r Route) dialProxy(ctx context.Context, path, token string) (net.Conn, error) {
	server, _, err := rest.DefaultServerUrlFor(r.hub)
	if err != nil {
		return nil, err
	}
	transport, err := rest.TransportFor(r.hub)
	if err != nil {
		return nil, err
	}
	// The scheme, the Service, and the name of its port.
	service := "https:" + Gateway + ":https"
	if r.FirstVersion() {
		service = Gateway
	}
	proxy := server.JoinPath("/api/v1/namespaces", names.SystemNamespace, "services", service, "proxy", path)
	return dial(ctx, http.Client{Transport: transport}, proxy.String(), token)
}

func dial(ctx context.Context, httpClient http.Client, address, token string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialPatience)
	defer cancel()
	// Following a redirect would send the token to another address.
	httpClient.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	socket, response, err := websocket.Dial(ctx, address, &websocket.DialOptions{ //nolint:bodyclose // Dial closes it.
		HTTPClient: &httpClient, HTTPHeader: http.Header{TokenHeader: {token}}, Subprotocols: []string{Protocol},
	})
	if failed, unreachable := errors.AsType[*url.Error](err); unreachable {
		return nil, errors.New("the gateway: " + kube.Explain(failed))
	}
	switch {
	case err == nil:
		return Adapt(socket), nil
	case response == nil || response.Body == nil:
		return nil, err
	}
	body, _ := io.ReadAll(response.Body)
	status := metav1.Status{Message: strings.TrimSpace(string(body))}
	_ = json.Unmarshal(body, &status)
	return nil, &RefusedError{Code: response.StatusCode, Message: text.Clip(status.Message, maxRefusal), Own: response.Header.Get(GatewayHeader) != ""}
}

// Adapt turns a WebSocket into a net.Conn. Closing it does not wait for an answer, since the other end may be gone.
func Adapt(socket *websocket.Conn) net.Conn {
	return abrupt{Conn: websocket.NetConn(context.Background(), socket, websocket.MessageBinary), socket: socket}
}

type abrupt struct {
	net.Conn
	socket *websocket.Conn
}

func (a abrupt) Close() error {
	err := a.socket.CloseNow()
	_ = a.Conn.Close()
	return err
}
