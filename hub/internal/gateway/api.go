package gateway

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/access"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/text"
	"nave.dev/nave/pkg/tunnel"
)

// apiCaller answers the requests of one link. It decides which clusters the caller reaches, and the agents decide the rest.
type apiCaller struct {
	*gateway
	bearer bearer
}

func (c apiCaller) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	cluster, rest, forCluster := tunnel.CutCluster(r)
	switch {
	case time.Now().After(c.bearer.expires):
		access.Refuse(w, http.StatusUnauthorized, "the token for the gateway has expired")
	case r.URL.Path == tunnel.ClustersPath:
		c.listClusters(w, r)
	case !forCluster:
		access.Refuse(w, http.StatusNotFound, "a cluster's API is under %s/NAME", tunnel.ClustersPath)
	case c.reaches(r.Context(), cluster):
		c.pass(w, rest, cluster)
	case c.bearer.caller().Role.WholeCluster():
		access.Refuse(w, http.StatusForbidden, "the fleet has no cluster named %s that your role covers", cluster)
	default:
		access.Refuse(w, http.StatusForbidden, "the namespace %s has no work on %s; reading it there needs the hub's role %s", c.bearer.namespace, cluster, access.FleetViewer)
	}
}

// reaches reports whether the caller's role holds on a cluster. A namespace's role holds where that namespace has work. A
// Monitor is none, since it gives no way into the pods that it counts.
func (c apiCaller) reaches(ctx context.Context, cluster string) bool {
	if c.hub.Get(ctx, client.ObjectKey{Name: cluster}, &v1alpha1.SpokeCluster{}, client.UnsafeDisableDeepCopy) != nil {
		return false
	}
	if c.bearer.caller().Role.WholeCluster() {
		return c.bearer.namespace == names.SystemNamespace || c.bearer.namespace == names.Mailbox(cluster)
	}
	var work v1alpha1.AssignmentList
	err := c.hub.List(ctx, &work, client.InNamespace(names.Mailbox(cluster)), client.MatchingFields{byScope: c.bearer.namespace}, client.UnsafeDisableDeepCopy)
	return err == nil && slices.ContainsFunc(work.Items, func(stored v1alpha1.Assignment) bool {
		return stored.Spec.Resource.Kind != assignment.KindMonitor && (stored.Spec.State == v1alpha1.StateRun || mayLinger(&stored))
	})
}

func (c apiCaller) listClusters(w http.ResponseWriter, r *http.Request) {
	selector, err := labels.Parse(r.URL.Query().Get("labelSelector"))
	if err != nil {
		access.Refuse(w, http.StatusBadRequest, "the selector of clusters: %v", err)
		return
	}
	var fleet v1alpha1.SpokeClusterList
	if err := c.hub.List(r.Context(), &fleet, client.MatchingLabelsSelector{Selector: selector}, client.UnsafeDisableDeepCopy); err != nil {
		access.Refuse(w, http.StatusServiceUnavailable, "list the clusters: %v", err)
		return
	}
	reached := []string{}
	for i := range fleet.Items {
		if name := fleet.Items[i].Name; c.reaches(r.Context(), name) {
			reached = append(reached, name)
		}
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(text.JSON(reached))
}

// pass sends a request on to a cluster's agent.
func (c apiCaller) pass(w http.ResponseWriter, r *http.Request, cluster string) {
	asked, ask := access.Parse(r), tunnel.Request{Verb: tunnel.API, Caller: c.bearer.caller()}
	free, err := c.requests.take(c.bearer, cluster, asked)
	if err != nil {
		access.Refuse(w, http.StatusTooManyRequests, "%v", err)
		return
	}
	defer free()
	unavailable := func(w http.ResponseWriter, err error) {
		access.Refuse(w, http.StatusServiceUnavailable, "%s: %v", cluster, err)
	}
	if ask.Caller.Role == access.Edit && asked.Enters() {
		// Each entry costs the hub's API server a read and an event.
		if !c.rates.spend(c.bearer.holder()) {
			access.Refuse(w, http.StatusTooManyRequests, "the users of %s enter pods over %d times a second; try again", c.bearer.holder(), reviewsASecond)
			return
		}
		ask.Resource, err = c.announceEntry(r.Context(), cluster, asked)
		if err != nil {
			unavailable(w, err)
			return
		}
	}
	transport := tunnel.Transport(func(context.Context, string, string) (net.Conn, error) { return c.openAPI(r.Context(), cluster, ask) })
	transport.DisableCompression = true
	proxy := tunnel.Proxy(transport, func(p *httputil.ProxyRequest) { p.SetURL(&url.URL{Scheme: "http", Host: cluster}) }, unavailable)
	proxy.ModifyResponse = func(answer *http.Response) error { return confine(answer, cluster) }
	proxy.ServeHTTP(w, r)
}

// confine keeps a redirect within its cluster. A client would repeat its request at the new address, so a spoke could
// otherwise aim an admin's write at another cluster.
func confine(answer *http.Response, cluster string) error {
	if answer.Header.Get("Location") == "" {
		return nil
	}
	target, err := answer.Location()
	if err != nil || target.Host != cluster {
		return errors.New("it has redirected the request to another server")
	}
	confined := url.URL{Path: path.Join(tunnel.ClustersPath, cluster, path.Clean("/"+target.Path)), RawQuery: target.RawQuery}
	if strings.HasSuffix(target.Path, "/") {
		confined.Path += "/"
	}
	answer.Header.Set("Location", confined.String())
	return nil
}

// openAPI returns a stream that is closed when ctx ends. The proxy leaves it open if a spoke upgrades it unasked.
func (c apiCaller) openAPI(ctx context.Context, cluster string, ask tunnel.Request) (net.Conn, error) {
	agent, err := c.tunnels.open(ctx, cluster, ask)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, agent.Close)
	frame, err := agent.Receive(agentPatience)
	if err == nil && frame.Kind == tunnel.Opened {
		return agent.Raw(), nil
	}
	if outcome, _ := tunnel.Decode[tunnel.Outcome](frame); outcome.Error != "" {
		return nil, errors.New(text.Clip(outcome.Error, text.MaxMessage))
	}
	return nil, errTunnelBroke
}
