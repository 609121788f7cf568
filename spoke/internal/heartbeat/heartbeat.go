// Package heartbeat tells the hub that the agent is alive, whether its cluster works, and which versions run there.
package heartbeat

import (
	"context"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"nave.dev/nave/spoke/internal/link"
)

// requestTimeout bounds a heartbeat and a probe, so that a request that hangs does not block the next ones.
const requestTimeout = 5 * time.Second

// Heart renews the cluster's Lease on the hub. One serves all of a process's terms as leader.
type Heart struct {
	interval time.Duration
	identity string
	health   health

	// These belong to the latest term and enrolment. They need no lock, since terms, enrolments and outages never overlap.
	spoke, afresh *discovery.DiscoveryClient
	hub           *link.Connection
}

// New returns a Heart that beats at the interval.
func New(interval time.Duration) *Heart {
	return &Heart{interval: interval, identity: string(uuid.NewUUID())}
}

// Setup adds the Heart's tasks to the Link of one term.
func (h *Heart) Setup(mgr manager.Manager, hub *link.Link) error {
	spoke, err := discovery.NewDiscoveryClientForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return err
	}
	afresh, err := connectingAfresh(mgr.GetConfig())
	if err != nil {
		return err
	}
	h.spoke, h.afresh = spoke, afresh
	hub.Register("heartbeat", h.lead)
	hub.Register("versions", h.reportVersions)
	return nil
}

func (h *Heart) lead(ctx context.Context, hub link.Connection) error {
	h.hub = &hub
	var problem link.Problem
	h.whileProbing(ctx, func() bool {
		if err := h.beat(ctx, hub); err != nil {
			problem.Log(ctx, "Heartbeats do not reach the hub; work on this cluster goes on", hub.Explain(err))
		} else if problem.Solved() {
			log.FromContext(ctx).Info("Heartbeats reach the hub again")
		}
		return true
	})
	return nil
}

// ReportOutage goes on sending heartbeats after this process has lost its leadership because the cluster's API server is down. It
// stops for good once another replica has sent a heartbeat.
func (h *Heart) ReportOutage(ctx context.Context) {
	if h.hub == nil {
		return
	}
	h.whileProbing(ctx, func() bool {
		// While the server answers, the term is about to be won again, by this replica or another.
		if h.health.fault() == "" {
			return true
		}
		return !apierrors.IsInvalid(h.beatIfLast(ctx, *h.hub))
	})
}

// whileProbing calls step at each interval until it returns false. Probes run beside it, so that an API server that
// hangs delays no heartbeat.
func (h *Heart) whileProbing(ctx context.Context, step func() bool) {
	ctx, cancel := context.WithCancel(ctx)
	var probing sync.WaitGroup
	defer probing.Wait()
	defer cancel()
	probing.Go(func() {
		_ = wait.PollUntilContextCancel(ctx, h.interval, true, func(ctx context.Context) (bool, error) {
			h.health.probe(ctx, h.spoke.RESTClient(), h.afresh.RESTClient())
			return false, nil
		})
	})
	_ = wait.PollUntilContextCancel(ctx, h.interval, true, func(context.Context) (bool, error) { return !step(), nil })
}
