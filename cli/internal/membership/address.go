package membership

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	authenticationclient "k8s.io/client-go/kubernetes/typed/authentication/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/cli/internal/hubclient"
	"nave.dev/nave/pkg/enrol"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/tunnel"
)

// probeTimeout is short, because an address that is meant for the spoke may drop this machine's packets.
const probeTimeout = 3 * time.Second

// inClusterNames lead each pod to its own API server, so they cannot be checked from this machine.
var inClusterNames = []string{"kubernetes", "kubernetes.default", "kubernetes.default.svc", "kubernetes.default.svc.cluster.local"}

// AddressOverride says how an agent reaches the hub, where that differs from the user's kubeconfig.
type AddressOverride struct {
	URL, CAFile string
}

// Address returns the hub's address for an agent, and checks it as far as this machine can.
func (o AddressOverride) Address(ctx context.Context, hub *hubclient.Hub, inPod bool) (enrol.Hub, error) {
	address, err := o.resolve(hub.Config, inPod)
	if err != nil {
		return address, err
	}
	return address, o.probe(ctx, hub, address)
}

func (o AddressOverride) resolve(hub *rest.Config, inPod bool) (enrol.Hub, error) {
	address := enrol.Hub{URL: cmp.Or(o.URL, hub.Host)}
	if o.URL == "" {
		address.ServerName = hub.ServerName
	}
	parsed, err := url.Parse(address.URL)
	if err != nil || parsed.Scheme != "https" || parsed.Hostname() == "" || parsed.User != nil {
		return enrol.Hub{}, errors.New("the agent needs the hub's URL in the form https://HOST[:PORT]; pass it as --hub-url")
	}
	if inPod && loopback(parsed.Hostname()) {
		return enrol.Hub{}, fmt.Errorf(
			"an agent's pod cannot reach the hub at %s, which is a loopback address; pass --hub-url with an address that the spoke can reach", address.URL)
	}
	address.CA, err = o.readCA(hub)
	return address, err
}

func (o AddressOverride) readCA(hub *rest.Config) (string, error) {
	path := cmp.Or(o.CAFile, hub.CAFile)
	switch {
	case o.CAFile == "" && hub.Insecure:
		return "", errors.New("your kubeconfig does not verify the hub's certificate, and an agent always does; pass --hub-ca")
	case o.CAFile == "" && len(hub.CAData) > 0, path == "":
		return string(hub.CAData), nil
	}
	certificates, err := cert.CertsFromFile(path)
	if err != nil {
		return "", fmt.Errorf("read the hub's certificate authority: %w", err)
	}
	// Encoding only the certificates leaves out a private key in the same file.
	content, err := cert.EncodeCertificates(certificates...)
	return string(content), err
}

func loopback(host string) bool {
	if address, err := netip.ParseAddr(host); err == nil {
		return address.Unmap().IsLoopback() || address.IsUnspecified()
	}
	host = strings.ToLower(strings.TrimSuffix(host, "."))
	return host == "localhost" || strings.HasSuffix(host, ".localhost")
}

// probe fails if the address does not accept ServiceAccount tokens, as an access proxy does not. It sends a token of
// nave-system's default ServiceAccount, which has no rights.
func (o AddressOverride) probe(ctx context.Context, hub *hubclient.Hub, address enrol.Hub) error {
	if parsed, err := url.Parse(address.URL); err == nil && slices.Contains(inClusterNames, parsed.Hostname()) {
		return nil
	}
	account := client.ObjectKey{Namespace: names.SystemNamespace, Name: "default"}
	granted, err := tunnel.Mint(ctx, hub, account, "", tunnel.ShortestLife)
	if err != nil {
		hub.Notef("Could not check that %s takes an agent's token: %s", address.URL, kube.Explain(err))
		return nil
	}
	asAgent := &rest.Config{
		Host: address.URL, BearerToken: granted.Token, Timeout: probeTimeout, Proxy: hub.Config.Proxy,
		TLSClientConfig: rest.TLSClientConfig{CAData: []byte(address.CA), ServerName: address.ServerName},
	}
	err = checkIdentity(ctx, asAgent, "system:serviceaccount:"+account.Namespace+":"+account.Name)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	failed, unreachable := errors.AsType[*url.Error](err)
	switch {
	case untrusted:
		return fmt.Errorf("an agent would not trust the hub (%s); pass the certificate authority of that address as --hub-ca, or another --hub-url", kube.Explain(err))
	// The kubeconfig's own address has just answered, so it is excused only for being slow or overloaded.
	case unreachable && (o.URL != "" || failed.Timeout()), apierrors.IsServiceUnavailable(err), apierrors.IsTooManyRequests(err):
		hub.Notef("Could not check from here that %s takes an agent's token: %s", address.URL, kube.Explain(err))
	case err != nil:
		return fmt.Errorf("the address %s does not take a token of the hub's ServiceAccounts, as an agent needs (%s); "+
			"if it is an access proxy such as Rancher or Teleport, pass the API server's own address as --hub-url, with --hub-ca", address.URL, kube.Explain(err))
	}
	return nil
}

// checkIdentity fails unless the server authenticates the caller as the wanted user.
func checkIdentity(ctx context.Context, config *rest.Config, want string) error {
	transport, err := rest.TransportFor(config)
	if err != nil {
		return err
	}
	// A redirect leads to a login page, and following it would send the token there.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	server, err := authenticationclient.NewForConfigAndClient(config, &http.Client{Transport: transport, Timeout: config.Timeout, CheckRedirect: stay})
	if err != nil {
		return err
	}
	review, err := server.SelfSubjectReviews().Create(ctx, &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{})
	if err == nil && review.Status.UserInfo.Username != want {
		return fmt.Errorf("it authenticates the token as %q", review.Status.UserInfo.Username)
	}
	return err
}
