package tunnel

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/pkg/names"
)

// The keys of the gateway's ConfigMap.
const (
	KeyURL         = "url"
	KeyVersion     = "version"
	KeyPort        = "port"
	KeyAuthority   = "ca.crt"
	KeyAllowedURLs = "allowedURLs"
)

// ErrOff means that the hub has no gateway.
var ErrOff = errors.New("the hub runs no gateway; check that `nave hub` is running, and that its --gateway-bind-address is not 0")

// Notice is what a hub says of its gateway, in a ConfigMap.
type Notice struct {
	// Published is the gateway's own URL, if it has one. It is tried before the API server's proxy.
	Published string
	// Version is the hub's version of nave.
	Version string
	// Port is the port that the hub's process listens on.
	Port string
	// Authority is the certificate authority of the gateway's certificate, as PEM. It is empty if the gateway serves no TLS.
	Authority string
	// AllowedURLs is the hub's setting, so that `nave plan` fetches only what the hub would.
	AllowedURLs []string
}

// Data returns the notice as it is stored.
func (n Notice) Data() map[string]string {
	return map[string]string{KeyURL: n.Published, KeyVersion: n.Version, KeyPort: n.Port, KeyAuthority: n.Authority, KeyAllowedURLs: strings.Join(n.AllowedURLs, "\n")}
}

// FirstVersion reports whether the hub runs nave's first version, whose gateway serves no TLS, and accepts a tunnel only
// from the ServiceAccount nave-agent.
func (n Notice) FirstVersion() bool {
	return n.Port == ""
}

// Route is the way to a hub's gateway.
type Route struct {
	Notice
	hub *rest.Config
}

// Find asks a hub where its gateway is. The client and the config must have the same login.
func Find(ctx context.Context, config *rest.Config, hub client.Reader) (Route, error) {
	var stored corev1.ConfigMap
	switch err := hub.Get(ctx, client.ObjectKey{Namespace: names.SystemNamespace, Name: Gateway}, &stored); {
	case apierrors.IsNotFound(err):
		return Route{}, ErrOff
	case err != nil:
		return Route{}, fmt.Errorf("find the gateway: %w", err)
	}
	data := stored.Data
	notice := Notice{Published: data[KeyURL], Version: data[KeyVersion], Port: data[KeyPort], Authority: data[KeyAuthority], AllowedURLs: strings.Fields(data[KeyAllowedURLs])}
	return Route{Notice: notice, hub: config}, nil
}

// CheckURL refuses a URL to which a token cannot be sent safely.
func CheckURL(address string) error {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" || parsed.User != nil || parsed.RawQuery+parsed.Fragment != "" {
		return errors.New("must be a URL such as https://nave.example.com")
	}
	if parsed.Scheme != "https" && (parsed.Scheme != "http" || !OnLoopback(address)) {
		return errors.New("must start with https://, unless it is on loopback")
	}
	return nil
}

// OnLoopback reports whether a URL leads to the machine on which it is used.
func OnLoopback(address string) bool {
	parsed, err := url.Parse(address)
	if err != nil {
		return false
	}
	ip, _ := netip.ParseAddr(parsed.Hostname())
	return ip.IsLoopback() || parsed.Hostname() == "localhost"
}
