package hubclient

import (
	"context"
	"net"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/tunnel"
)

const (
	// lookTimeout keeps a firewall that drops traffic to the gateway from holding up the caller.
	lookTimeout = 2 * time.Second
	// routeLife is how long a route to the gateway, or the lack of one, is kept. It is shorter than the life of a route's token.
	routeLife = time.Minute
)

// Liveness tells whether a `nave hub` process runs. An API server goes on answering without one, with statuses that
// nothing updates. A Liveness is not safe for concurrent use.
type Liveness struct {
	Hub *Hub
	// Borrow, if set, finds a route to the gateway for a user who may not look it up.
	Borrow func(context.Context) (tunnel.Route, error)

	leader         leaderWatch
	leaseForbidden bool
	route          *tunnel.Route
	routedAt       time.Time
}

// Idle reports whether no `nave hub` runs. It reports false if it cannot tell. It goes by the leader's Lease, or else by
// the gateway, since a hub without leader election has no Lease and a tenant may not read it.
func (l *Liveness) Idle(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	if !l.leaseForbidden {
		var lease coordinationv1.Lease
		err := l.Hub.Get(ctx, client.ObjectKey{Namespace: names.SystemNamespace, Name: names.HubLease}, &lease)
		if err == nil {
			// One look cannot tell an abandoned Lease from a clock that differs, so the gateway decides that.
			doubtful := l.leader.version == "" && lease.Spec.RenewTime != nil && time.Since(lease.Spec.RenewTime.Time) > time.Minute
			if lapsed := l.leader.lapsed(&lease, time.Now()); lapsed || !doubtful {
				return lapsed
			}
		}
		// A starting API server refuses everybody, so a user who has read the Lease before tries again.
		l.leaseForbidden = apierrors.IsForbidden(err) && l.leader.version == ""
	}
	// A hub that has restarted may listen elsewhere, so only a fresh route can show that none runs.
	if time.Since(l.routedAt) < routeLife && !l.gatewayGone(ctx) {
		return false
	}
	l.route, l.routedAt = l.findRoute(ctx), time.Now()
	return l.gatewayGone(ctx)
}

func (l *Liveness) findRoute(ctx context.Context) *tunnel.Route {
	route, err := tunnel.Find(ctx, l.Hub.Config, l.Hub)
	if apierrors.IsForbidden(err) && l.Borrow != nil {
		route, err = l.Borrow(ctx)
	}
	if err != nil {
		return nil
	}
	return &route
}

// gatewayGone reports whether nothing listens where the gateway should. Any other failure may be the network's.
func (l *Liveness) gatewayGone(ctx context.Context) bool {
	if l.route == nil {
		return false
	}
	proxied := *l.route
	proxied.Published = ""
	switch {
	case l.route.Published == "":
		return nothingListens(knock(ctx, proxied.Dial))
	case tunnel.OnLoopback(l.route.Published) && !tunnel.OnLoopback(l.Hub.Config.Host):
		// The URL is of use only on the hub's own machine.
		return false
	}
	return nothingListens(knock(ctx, l.route.DialPublished)) && knock(ctx, proxied.Dial) != nil
}

// knock makes a call without a token. It returns nil if the gateway itself answers, which it does with a refusal.
func knock(ctx context.Context, dial func(ctx context.Context, path, token string) (net.Conn, error)) error {
	conn, err := dial(ctx, tunnel.UplinkPath("none"), "")
	if err == nil {
		_ = conn.Close()
	}
	if tunnel.Answered(err) {
		return nil
	}
	return err
}

// nothingListens goes by words, since the API server's proxy passes on no more of its own failure.
func nothingListens(err error) bool {
	return err != nil && (strings.Contains(err.Error(), "connection refused") || strings.Contains(err.Error(), "no endpoints available"))
}

// leaderWatch times a Lease's renewals by this machine's clock, because the hub's clock may differ.
type leaderWatch struct {
	version string
	since   time.Time
}

func (w *leaderWatch) lapsed(lease *coordinationv1.Lease, now time.Time) bool {
	if lease.ResourceVersion != w.version {
		w.version, w.since = lease.ResourceVersion, now
	}
	term := time.Duration(ptr.Deref(lease.Spec.LeaseDurationSeconds, 0)) * time.Second
	return ptr.Deref(lease.Spec.HolderIdentity, "") == "" || now.Sub(w.since) > term
}
