package dashboard

import (
	"context"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/pace"
)

const pulseInterval = 4 * time.Second

// pulse notices what a watch does not: a network that has gone quiet, a login that has expired, and a hub whose API
// server runs while nave does not.
func (s *Server) pulse(ctx context.Context) {
	var leader leaderWatch
	for mayRead, going := true, true; going; going = pace.Sleep(ctx, pulseInterval) {
		_, err := kube.Probe(ctx, s.Config)
		idle := false
		if err == nil && mayRead {
			var lease coordinationv1.Lease
			refusal := s.Hub.Get(ctx, client.ObjectKey{Namespace: names.SystemNamespace, Name: names.HubLease}, &lease)
			mayRead = !apierrors.IsForbidden(refusal) || leader.version != ""
			// A hub that runs without leader election has no Lease.
			idle = refusal == nil && leader.lapsed(&lease, time.Now())
		}
		s.model.beat(idle, err)
	}
}

// leaderWatch times a Lease by this machine's clock, which need not agree with the hub's.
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
