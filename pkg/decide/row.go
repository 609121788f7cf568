package decide

import (
	"cmp"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/placement"
	"nave.dev/nave/pkg/decide/revision"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/text"
)

// Row returns the entry that status.clusters would have for an Assignment that runs, if that list were not cut short. It also
// reports whether the summary counts the cluster as failed. It does not need the payload.
func (a *Assignment) Row(status *v1alpha1.FleetStatus, clusterReady bool) (_ v1alpha1.ClusterStatus, faulty bool) {
	cluster := &placement.Cluster{Name: a.Cluster(), Ready: clusterReady}
	r := rowOf(&slot{cluster: cluster, share: a.Record.Share, stored: a, order: &a.Spec.Order}, status.Revision)
	return r.ClusterStatus, r.standing <= degraded
}

// standing is how a cluster does, the worst first.
type standing int

const (
	failed standing = iota
	degraded
	paused
	progressing
	unknown
	ready
)

// row is one cluster of the status.
type row struct {
	v1alpha1.ClusterStatus
	standing standing
	reason   string
	// note is placement's explanation of why the share leaves, or cannot leave.
	note string
	// remark is the spoke's message on a share that is ready, such as that something in it is paused or cannot autoscale.
	remark string
}

func rowOf(slot *slot, newest string) row {
	r := row{ClusterStatus: v1alpha1.ClusterStatus{Name: slot.cluster.Name, Ready: metav1.ConditionFalse}, standing: progressing}
	if slot.order != nil {
		r.Revision = slot.order.Revision
		r.Replicas, r.ReadyReplicas = replicasOf(slot)
	}
	switch phase := slot.phase(); {
	case !slot.cluster.Ready:
		r.standing, r.Ready, r.ReadyReplicas, r.Message = unknown, metav1.ConditionUnknown, 0, "the cluster is not Ready"
	case slot.obstacle != nil && slot.obstacle.Reason == revision.ReasonAwaitingCluster:
		r.Message = slot.obstacle.Message
	case slot.obstacle != nil:
		r.standing, r.reason, r.Message = failed, slot.obstacle.Reason, text.Clip(slot.obstacle.Message, text.MaxMessage)
	case slot.order == nil:
		r.Message = "no revision has been sent to it yet"
	case phase == "":
		r.Message = "sent to its agent"
	case phase == v1alpha1.PhaseReady:
		r.standing, r.Ready, r.remark = ready, metav1.ConditionTrue, slot.stored.Status.Message
		if slot.share.Leaving || r.Revision != newest {
			r.standing, r.Message = progressing, "runs an earlier revision"
		} else if slot.stale {
			r.standing, r.Message = progressing, "runs with its earlier labels, variables or APIs"
		}
	case slot.stored.paused():
		r.standing, r.Message = paused, causeOf(slot.stored)
	case phase == v1alpha1.PhaseProgressing:
		r.Message = causeOf(slot.stored)
	case phase == v1alpha1.PhaseDegraded:
		r.standing, r.reason, r.Message = degraded, slot.stored.Status.Reason, causeOf(slot.stored)
	case phase == v1alpha1.PhaseRewound:
		r.standing, r.reason, r.Message = failed, reasonRewound, causeOf(slot.stored)
	default:
		r.standing, r.reason, r.Message = failed, slot.stored.Status.Reason, causeOf(slot.stored)
	}
	if slot.held != nil {
		r.Message = strings.TrimPrefix(r.Message+"; the cluster "+slot.held.Message, "; ")
	}
	r.note = slot.share.Note
	if r.note != "" && r.Ready == metav1.ConditionTrue {
		r.Message = r.note
	} else if r.note != "" && r.standing == unknown {
		r.Message += "; its copy " + r.note
	}
	if r.remark != "" {
		r.Message = strings.TrimPrefix(r.Message+"; "+r.remark, "; ")
	}
	if r.Ready == metav1.ConditionTrue && len(slot.stored.Status.Retained) > 0 {
		r.Message = strings.TrimPrefix(r.Message+"; "+leftInPlace(slot.stored.Status), "; ")
	}
	return r
}

// replicasOf counts a cluster's replicas. A report on an earlier share still tells how many are ready, if it is of the
// same revision.
func replicasOf(slot *slot) (replicas, ready int32) {
	answered := slot.phase() != "" && slot.phase() != v1alpha1.PhaseRewound
	for _, share := range slot.order.Share {
		if assignment.IsBudget(share) {
			continue
		}
		unit, reported := slot.stored.unit(share.Name)
		if !answered || !reported {
			replicas += share.Replicas
			continue
		}
		replicas, ready = replicas+unit.Replicas, ready+unit.Ready
	}
	return replicas, ready
}

func causeOf(stored *Assignment) string {
	if stored.Phase() != v1alpha1.PhaseRewound {
		return stored.Status.Message
	}
	return fmt.Sprintf("it holds a later order than the hub knows (revision %s), as after a restore of the hub, and keeps to it; "+
		"`nave rollout resume %s` overrules it", cmp.Or(stored.Status.Held.Revision, "none"), names.Arguments(stored.Spec.Resource))
}
