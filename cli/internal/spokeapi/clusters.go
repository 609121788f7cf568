package spokeapi

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/cli/internal/hubclient"
	"nave.dev/nave/pkg/access"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/tunnel"
)

// parallelProbes is how many clusters' tokens are requested at once.
const parallelProbes = 16

// Clusters returns, in order, the clusters that the user reaches and whose labels match a selector. The hub cannot say for which
// single clusters a user holds a role, so Clusters tries the named one, and all that the user may list. It fails if the named
// cluster is out of reach.
func (c *Client) Clusters(ctx context.Context, named, selector string) ([]string, error) {
	if strings.Contains(named, ",") {
		return nil, errors.New("--cluster takes one name")
	}
	if err := c.hub.CheckCluster(ctx, named); err != nil {
		return nil, err
	}
	reached, err := c.reachedBy(ctx, selector, c.ofFleet())
	if errors.Is(err, ErrNoRole) {
		reached, err = c.reachedInPart(ctx, named, selector)
	}
	if outOfReach := (err == nil || errors.Is(err, ErrNoRole)) && !slices.Contains(reached, named); named != "" && outOfReach && !c.link(c.ofFleet()).accountMissing() {
		err = fmt.Errorf("you lack the role %s for a cluster named %s", c.fleetAccount, named)
		if c.fleetAccount != tunnel.FleetAdminAccount {
			err = fmt.Errorf("%w, and the namespace %s has no work on %s that you may view", err, c.hub.Namespace, named)
		}
	}
	return sets.List(sets.New(reached...)), err
}

// reachedInPart is for a user with no role for the whole fleet.
func (c *Client) reachedInPart(ctx context.Context, named, selector string) (reached []string, _ error) {
	var mu sync.Mutex
	hasRole := false
	probes, ctx := errgroup.WithContext(ctx)
	probes.SetLimit(parallelProbes)
	probe := func(accounts ...client.ObjectKey) {
		probes.Go(func() error {
			found, err := c.reachedBy(ctx, selector, accounts...)
			if errors.Is(err, ErrNoRole) {
				return nil
			}
			mu.Lock()
			defer mu.Unlock()
			reached, hasRole = append(reached, found...), true
			return err
		})
	}
	if c.fleetAccount != tunnel.FleetAdminAccount {
		probe(readersOf(c.hub.Namespace)...)
	}
	// A tenant may have no right to list them.
	listed, _ := c.hub.Names(ctx, v1alpha1.GroupVersion.WithKind(hubclient.KindSpokeCluster))
	for cluster := range sets.New(append(listed, named)...).Delete("") {
		probe(client.ObjectKey{Namespace: names.Mailbox(cluster), Name: c.fleetAccount})
	}
	if err := probes.Wait(); err != nil || hasRole {
		return reached, err
	}
	return nil, c.noRole()
}

// reachedBy asks the gateway which clusters the first of the ServiceAccounts that the user may act as reaches.
func (c *Client) reachedBy(ctx context.Context, selector string, accounts ...client.ObjectKey) (clusters []string, _ error) {
	l, err := c.first(ctx, accounts)
	if err != nil {
		return nil, err
	}
	if cluster, isMailbox := names.ClusterOf(l.account.Namespace); isMailbox {
		c.Consider(cluster)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, Origin.String()+tunnel.ClustersPath+"?"+url.Values{"labelSelector": {selector}}.Encode(), nil)
	if err != nil {
		return nil, err
	}
	answer, err := tunnel.Transport(l.open).RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer answer.Body.Close()
	if refusal := access.Refusal(answer); refusal != nil {
		return nil, refusal
	}
	body, err := io.ReadAll(answer.Body)
	if err == nil {
		err = json.Unmarshal(body, &clusters)
	}
	return clusters, err
}
