// Package spokeapi reaches the spokes' API servers through the hub's gateway. For each request it picks, of the roles that the
// user holds on the hub, the one that covers the request.
package spokeapi

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/cli/internal/hubclient"
	"nave.dev/nave/pkg/access"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/tunnel"
)

// ErrNoRole means that the hub gives the user no role that covers a request.
var ErrNoRole = errors.New("the hub gives you no access to the spokes")

// Patience is how long a spoke's API server may take to begin its answer to a query.
const Patience = 15 * time.Second

// Origin is the start of a request's URL. No such host is ever looked up.
var Origin = url.URL{Scheme: "http", Host: tunnel.Gateway}

// Client is an http.RoundTripper for the paths under tunnel.ClustersPath.
type Client struct {
	hub *hubclient.Hub
	// fleetAccount stands for the role that the client uses on whole clusters.
	fleetAccount string

	mu    sync.Mutex
	links map[client.ObjectKey]*link
	// single has the clusters for which the user may hold that role although not for the fleet.
	single sets.Set[string]
}

// New returns a Client that reads. With admin, it acts as nave-fleet-admin and in no other role.
func New(hub *hubclient.Hub, admin bool) *Client {
	c := &Client{hub: hub, fleetAccount: tunnel.FleetViewerAccount, links: map[client.ObjectKey]*link{}, single: sets.New[string]()}
	if admin {
		c.fleetAccount = tunnel.FleetAdminAccount
	}
	return c
}

// Close ends all open requests.
func (c *Client) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, l := range c.links {
		l.close()
	}
}

// Consider makes the client also try a role that the user may hold for this one cluster.
func (c *Client) Consider(cluster string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.single.Insert(cluster)
}

// Config returns the config for clients of one cluster. They get nave's refusals as errors, since client-go drops the message
// of an answer to discovery.
func (c *Client) Config(cluster string) *rest.Config {
	config := kube.Tune(&rest.Config{Host: Origin.String() + path.Join(tunnel.ClustersPath, cluster), Transport: c, WarningHandler: rest.NoWarnings{}}, "nave")
	kube.Intercept(config, func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
		answer, err := next.RoundTrip(request)
		if err != nil {
			return nil, err
		}
		if refusal := access.Refusal(answer); refusal != nil {
			_ = answer.Body.Close()
			return nil, refusal
		}
		return answer, nil
	})
	return config
}

// Cause words an error of a client with a Config, without the request's made-up URL.
func Cause(err error) string {
	if failed, inTransport := errors.AsType[*url.Error](err); inTransport {
		err = failed.Err
	}
	return kube.Explain(err)
}

// RoundTrip implements http.RoundTripper.
func (c *Client) RoundTrip(request *http.Request) (*http.Response, error) {
	cluster, inCluster, _ := tunnel.CutCluster(request)
	asked := access.Parse(inCluster)
	if reviewed, isReview := access.Reviewed(inCluster); isReview {
		asked, request = reviewed, request.Clone(request.Context())
		request.Body = inCluster.Body
	}
	l, err := c.first(request.Context(), c.accountsFor(cluster, asked))
	if err != nil {
		return nil, err
	}
	answer, err := tunnel.Transport(l.open).RoundTrip(request)
	mayBeAnAddOns := asked.Enters() && l.account.Name == tunnel.ExecAccount && l.account != addOnEditor && request.ContentLength == 0
	if err != nil || !mayBeAnAddOns || answer.StatusCode != http.StatusForbidden {
		return answer, err
	}
	// A ClusterBundle may have pods in a tenant's namespace.
	other := c.link(addOnEditor)
	if _, err := other.current(request.Context()); err == nil {
		_ = answer.Body.Close()
		return tunnel.Transport(other.open).RoundTrip(request)
	}
	return answer, nil
}

// addOnEditor may enter the pods of ClusterBundles.
var addOnEditor = client.ObjectKey{Namespace: names.SystemNamespace, Name: tunnel.ExecAccount}

// accountsFor lists the ServiceAccounts that might serve a request, the most promising first. The last ones, of the user's own
// namespace, get discovery answered, and a refusal that says which role is missing.
func (c *Client) accountsFor(cluster string, asked access.Request) (accounts []client.ObjectKey) {
	onCluster := []client.ObjectKey{c.ofFleet()}
	c.mu.Lock()
	if c.single.Has(cluster) {
		onCluster = append(onCluster, client.ObjectKey{Namespace: names.Mailbox(cluster), Name: c.fleetAccount})
	}
	c.mu.Unlock()
	if c.fleetAccount == tunnel.FleetAdminAccount {
		return onCluster
	}
	if asked.Enters() {
		accounts = []client.ObjectKey{{Namespace: tunnel.Scope(asked.Namespace), Name: tunnel.ExecAccount}, addOnEditor}
	}
	return append(append(append(accounts, onCluster...), readersOf(asked.Namespace)...), readersOf(c.hub.Namespace)...)
}

func (c *Client) ofFleet() client.ObjectKey {
	return client.ObjectKey{Namespace: names.SystemNamespace, Name: c.fleetAccount}
}

func readersOf(namespace string) []client.ObjectKey {
	if namespace == "" || names.Reserved(namespace) {
		return nil
	}
	return []client.ObjectKey{{Namespace: namespace, Name: tunnel.ViewAccount}, {Namespace: namespace, Name: tunnel.ExecAccount}}
}

// first returns the link of the first ServiceAccount whose token the user gets.
func (c *Client) first(ctx context.Context, accounts []client.ObjectKey) (*link, error) {
	for _, account := range accounts {
		l := c.link(account)
		if _, err := l.current(ctx); !refused(err) {
			return l, err
		}
	}
	return nil, c.noRole()
}

func (c *Client) noRole() error {
	if c.link(c.ofFleet()).accountMissing() {
		return fmt.Errorf("%w: it has no ServiceAccount %s. Either no cluster has joined, or the hub is too old for this; `nave init` upgrades it", ErrNoRole, c.ofFleet())
	}
	const single = "If you hold it for one cluster, name that with --cluster"
	if c.fleetAccount == tunnel.FleetAdminAccount {
		return fmt.Errorf("%w as an admin: that needs its role %s. %s", ErrNoRole, access.FleetAdmin, single)
	}
	return fmt.Errorf("%w: the namespace %s has no work there, or you lack the role view in it; pass another with -n. Whole clusters need the role %s. %s",
		ErrNoRole, c.hub.Namespace, access.FleetViewer, single)
}

func (c *Client) link(account client.ObjectKey) *link {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.links[account] == nil {
		c.links[account] = &link{hub: c.hub, account: account}
	}
	return c.links[account]
}
