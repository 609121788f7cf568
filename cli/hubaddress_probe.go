package cli

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	authenticationclient "k8s.io/client-go/kubernetes/typed/authentication/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/pkg/enrol"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/tunnel"
)

// probePatience is short, since an address that is meant for the spoke may swallow this machine's packets.
const probePatience = 3 * time.Second

// inClusterNames lead each pod to its own API server, so from here they would lead to another or to none.
var inClusterNames = []string{"kubernetes", "kubernetes.default", "kubernetes.default.svc", "kubernetes.default.svc.cluster.local"}

// probe fails if the hub's address does not take a ServiceAccount's token, as that of an access proxy does not. It presents a token
// of nave-system's default ServiceAccount, which has no rights.
func (f hubAddressFlags) probe(ctx context.Context, env *environment, hub client.Client, address enrol.Hub) error {
	if parsed, err := url.Parse(address.URL); err == nil && slices.Contains(inClusterNames, parsed.Hostname()) {
		return nil
	}
	account := client.ObjectKey{Namespace: names.SystemNamespace, Name: "default"}
	granted, err := tunnel.Mint(ctx, hub, account, "", tunnel.ShortestLife)
	if err != nil {
		env.notef("Could not check that %s takes an agent's token: %s", address.URL, kube.Explain(err))
		return nil
	}
	config, err := env.config()
	if err != nil {
		return err
	}
	asAgent := &rest.Config{
		Host: address.URL, BearerToken: granted.Token, Timeout: probePatience, Proxy: config.Proxy,
		TLSClientConfig: rest.TLSClientConfig{CAData: []byte(address.CA), ServerName: address.ServerName},
	}
	err = identify(ctx, asAgent, "system:serviceaccount:"+account.Namespace+":"+account.Name)
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return fmt.Errorf("an agent would not trust the hub (%s); pass the authority of that address as --hub-ca, or another --hub-url", kube.Explain(err))
	}
	failed, _ := errors.AsType[*url.Error](err)
	// The kubeconfig's own address has just answered, so only slowness excuses it.
	if (failed != nil && (f.url != "" || failed.Timeout())) || apierrors.IsServiceUnavailable(err) || apierrors.IsTooManyRequests(err) {
		env.notef("Could not check from here that %s takes an agent's token: %s", address.URL, kube.Explain(err))
		return nil
	}
	if err != nil {
		return fmt.Errorf("the address %s does not take a token of the hub's ServiceAccounts, as an agent needs (%s); "+
			"if it is an access proxy such as Rancher or Teleport, pass the API server's own address as --hub-url, with --hub-ca", address.URL, kube.Explain(err))
	}
	return nil
}

// identify fails unless the server knows the caller by this name.
func identify(ctx context.Context, config *rest.Config, want string) error {
	transport, err := rest.TransportFor(config)
	if err != nil {
		return err
	}
	// A redirect leads to a login page, and would take the token along.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	server, err := authenticationclient.NewForConfigAndClient(config, &http.Client{Transport: transport, Timeout: config.Timeout, CheckRedirect: stay})
	if err != nil {
		return err
	}
	review, err := server.SelfSubjectReviews().Create(ctx, &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	if got := review.Status.UserInfo.Username; got != want {
		return fmt.Errorf("it takes the caller for %q", got)
	}
	return nil
}
