package tunnel

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/coder/websocket"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/internal/kube"
	"nave.dev/nave/internal/names"
)

const dialPatience = 10 * time.Second

// ErrOff means that the hub has no gateway.
var ErrOff = errors.New("the hub runs no gateway; check that `nave hub` is running, and that its --gateway-bind-address is not 0")

// RefusedError is the gateway's, or the API server's, answer to a call that it does not take.
type RefusedError struct {
	Code    int
	Message string
}

func (e *RefusedError) Error() string {
	return fmt.Sprintf("the gateway did not take the call (%d %s): %s", e.Code, http.StatusText(e.Code), e.Message)
}

// Route is the way to a hub's gateway.
type Route struct {
	// Published is the gateway's own URL, if it has one. It is tried before the API server's proxy.
	Published string
	hub       *rest.Config
}

// Find asks a hub where its gateway is.
func Find(ctx context.Context, config *rest.Config, hub client.Reader) (Route, error) {
	var notice corev1.ConfigMap
	switch err := hub.Get(ctx, client.ObjectKey{Namespace: names.SystemNamespace, Name: Gateway}, &notice); {
	case apierrors.IsNotFound(err):
		return Route{}, ErrOff
	case err != nil:
		return Route{}, fmt.Errorf("find the gateway: %w", err)
	}
	return Route{Published: notice.Data[KeyURL], hub: config}, nil
}

// CheckURL refuses a URL to which a token cannot be sent safely.
func CheckURL(address string) error {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" || parsed.User != nil || parsed.RawQuery+parsed.Fragment != "" {
		return errors.New("must be a URL such as https://nave.example.com")
	}
	ip, _ := netip.ParseAddr(parsed.Hostname())
	if local := ip.IsLoopback() || parsed.Hostname() == "localhost"; parsed.Scheme != "https" && (parsed.Scheme != "http" || !local) {
		return errors.New("must start with https://, unless it is on loopback")
	}
	return nil
}

// Dial opens a WebSocket at one of the gateway's paths. ctx bounds the dialling only.
func (r Route) Dial(ctx context.Context, path, token string) (net.Conn, error) {
	var directErr error
	if r.Published != "" && CheckURL(r.Published) == nil {
		conn, err := dial(ctx, http.Client{}, strings.TrimSuffix(r.Published, "/")+path, token)
		if refusal, answered := errors.AsType[*RefusedError](err); err == nil || (answered && refusal.Code < http.StatusInternalServerError) {
			return conn, err
		}
		directErr = err
	}
	server, _, err := rest.DefaultServerUrlFor(r.hub)
	if err != nil {
		return nil, err
	}
	transport, err := rest.TransportFor(r.hub)
	if err != nil {
		return nil, err
	}
	proxy := server.JoinPath("/api/v1/namespaces", names.SystemNamespace, "services", Gateway, "proxy", path)
	conn, err := dial(ctx, http.Client{Transport: transport}, proxy.String(), token)
	if err != nil && directErr != nil {
		return nil, directErr
	}
	return conn, err
}

func dial(ctx context.Context, httpClient http.Client, address, token string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialPatience)
	defer cancel()
	// A redirect would take the token along.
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
	return nil, &RefusedError{Code: response.StatusCode, Message: status.Message}
}

// Adapt makes a connection of a WebSocket. Closing it waits for no answer, since the other end may be gone.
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
