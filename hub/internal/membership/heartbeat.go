package membership

import (
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/enrol"
)

// heartbeat is what a Lease says.
type heartbeat struct {
	// renewed is by the agent's clock, which may be wrong. So what matters is only that it changes.
	renewed   time.Time
	clusterID string
	fault     string
}

func heartbeatOf(lease *coordinationv1.Lease) heartbeat {
	b := heartbeat{
		clusterID: lease.Annotations[enrol.AnnotationClusterID],
		fault:     clip(lease.Annotations[enrol.AnnotationFault]),
	}
	if lease.Spec.RenewTime != nil {
		b.renewed = lease.Spec.RenewTime.Time
	}
	return b
}

// history is what this term knows of a cluster's heartbeats.
type history struct {
	heartbeat

	// found is when the hub first saw the Lease. seen is when the hub last saw it renewed, or zero. Both are by the hub's
	// clock.
	found, seen time.Time
}

// lastHeard says how long a cluster has been silent.
type lastHeard struct {
	// ever is false for a cluster that has never been heard.
	ever bool

	// last is when its silence began. It is the zero time for a silence that began before this term.
	last time.Time

	fault string
}

// hear works out when a cluster was last heard. Until this term has seen a renewal, it trusts the Ready condition that the
// previous term left.
func hear(cluster *v1alpha1.SpokeCluster, p history, termStart time.Time, unknownAfter time.Duration) lastHeard {
	genuine := p.clusterID != "" && p.clusterID == cluster.Status.ClusterID
	if genuine && !p.seen.IsZero() {
		return lastHeard{ever: true, last: p.seen, fault: p.fault}
	}
	switch readyReason(cluster) {
	case v1alpha1.ReasonHeartbeat, v1alpha1.ReasonAPIServerDown:
		// However long the caches took to fill, the cluster gets a full period in which a renewal could be seen.
		return lastHeard{ever: true, last: slices.MaxFunc([]time.Time{termStart, p.found}, time.Time.Compare), fault: p.fault}
	case v1alpha1.ReasonSilent:
		return lastHeard{ever: true}
	}
	// A cluster that joined just before this term is Ready without another heartbeat, unless its clock disagrees with the
	// hub's.
	if genuine && p.found.Sub(p.renewed).Abs() < unknownAfter/2 {
		return lastHeard{ever: true, last: p.found, fault: p.fault}
	}
	return lastHeard{}
}

// silentFor reports whether the cluster, once heard, has since been silent for the period.
func (h lastHeard) silentFor(period time.Duration, now time.Time) bool {
	return h.ever && !now.Before(h.last.Add(period))
}

func readyReason(cluster *v1alpha1.SpokeCluster) string {
	if ready := meta.FindStatusCondition(cluster.Status.Conditions, v1alpha1.ConditionReady); ready != nil {
		return ready.Reason
	}
	return ""
}
