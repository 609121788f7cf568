package membership

import (
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/enrol"
)

// beat is what a Lease says.
type beat struct {
	// renewed is on the agent's clock: that it changes matters, not what it is.
	renewed   time.Time
	clusterID string
	fault     string
}

func beatOf(lease *coordinationv1.Lease) beat {
	b := beat{
		clusterID: lease.Annotations[enrol.AnnotationClusterID],
		fault:     clip(lease.Annotations[enrol.AnnotationFault]),
	}
	if lease.Spec.RenewTime != nil {
		b.renewed = lease.Spec.RenewTime.Time
	}
	return b
}

// pulse is what this term knows of a cluster's heartbeats.
type pulse struct {
	beat

	// found is when the hub first saw the Lease, and seen when it last saw it renewed, if it has. Both are on the
	// hub's clock.
	found, seen time.Time
}

// hearing says how long a cluster has been silent.
type hearing struct {
	// ever is false for a cluster that has never been heard.
	ever bool

	// last is when its silence began. It is the zero time for a silence that began before this term.
	last time.Time

	fault string
}

// hear combines what this term has seen with what the last one concluded, which stands until there is news.
func hear(cluster *v1alpha1.SpokeCluster, p pulse, termStart time.Time, unknownAfter time.Duration) hearing {
	genuine := p.clusterID != "" && p.clusterID == cluster.Status.ClusterID
	if genuine && !p.seen.IsZero() {
		return hearing{ever: true, last: p.seen, fault: p.fault}
	}
	switch readyReason(cluster) {
	case v1alpha1.ReasonHeartbeat, v1alpha1.ReasonAPIServerDown:
		// However long the caches took to fill, it gets a full period in which a renewal could have been seen.
		return hearing{ever: true, last: later(termStart, p.found), fault: p.fault}
	case v1alpha1.ReasonSilent:
		return hearing{ever: true}
	}
	// A cluster that joined just before this term need not wait for its next heartbeat. If the clocks differ, it does.
	if genuine && p.found.Sub(p.renewed).Abs() < unknownAfter/2 {
		return hearing{ever: true, last: p.found, fault: p.fault}
	}
	return hearing{}
}

// silentFor reports whether the cluster, once heard, has since been silent for the period.
func (h hearing) silentFor(period time.Duration, now time.Time) bool {
	return h.ever && !now.Before(h.last.Add(period))
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

func readyReason(cluster *v1alpha1.SpokeCluster) string {
	if ready := meta.FindStatusCondition(cluster.Status.Conditions, v1alpha1.ConditionReady); ready != nil {
		return ready.Reason
	}
	return ""
}
