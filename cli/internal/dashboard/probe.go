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

const probeInterval = 4 * time.Second

// probeHub detects what a watch does not: a connection that has gone silent, a login that has expired, and a hub whose
// API server runs while `nave hub` does not.
func (s *server) probeHub(ctx context.Context) {
	var leader leaderWatch
	for mayRead, going := true, true; going; going = pace.Sleep(ctx, probeInterval) {
		_, err := kube.Probe(ctx, s.hub.Config)
		idle := false
		if err == nil && mayRead {
			var lease coordinationv1.Lease
			leaseErr := s.hub.Get(ctx, client.ObjectKey{Namespace: names.SystemNamespace, Name: names.HubLease}, &lease)
			mayRead = !apierrors.IsForbidden(leaseErr) || leader.version != ""
			// A hub that runs without leader election has no Lease.
			idle = leaseErr == nil && leader.lapsed(&lease, time.Now())
		}
		s.model.probed(idle, err)
	}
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
