package membership

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/api/v1alpha1"
)

// finding is what one reconcile has learnt about a cluster.
type finding struct {
	lastHeard lastHeard
	silent    bool

	// original is the name that the same cluster already has in the fleet, if it has one.
	original string
}

// hubFields returns the part of a status that the hub writes. The agent writes the rest.
func hubFields(status v1alpha1.SpokeClusterStatus) v1alpha1.SpokeClusterStatus {
	return v1alpha1.SpokeClusterStatus{ObservedGeneration: status.ObservedGeneration, Conditions: status.Conditions, Taints: status.Taints}
}

func setStatus(cluster *v1alpha1.SpokeCluster, found finding, now time.Time) {
	ready := readyCondition(cluster.Name, found)
	if _, err := metav1.LabelSelectorAsSelector(cluster.Spec.NamespaceSelector); err != nil {
		ready.Message += "; spec.namespaceSelector is invalid: " + clip(err.Error())
	}
	ready.ObservedGeneration, ready.LastTransitionTime = cluster.Generation, metav1.NewTime(now)
	meta.SetStatusCondition(&cluster.Status.Conditions, ready)
	cluster.Status.Taints = datedTaints(cluster.Spec.Taints, cluster.Status.Taints, now)
	cluster.Status.ObservedGeneration = cluster.Generation
}

func readyCondition(name string, found finding) metav1.Condition {
	condition := func(status metav1.ConditionStatus, reason, message string) metav1.Condition {
		return metav1.Condition{Type: v1alpha1.ConditionReady, Status: status, Reason: reason, Message: message}
	}
	switch {
	case found.original != "":
		return condition(metav1.ConditionFalse, v1alpha1.ReasonDuplicate,
			fmt.Sprintf("this cluster has already joined as %s; run `nave leave %s`", found.original, name))
	case !found.lastHeard.ever:
		return condition(metav1.ConditionUnknown, v1alpha1.ReasonAwaitingAgent,
			"no heartbeat has arrived yet; if this lasts, read the log of the cluster's agent")
	case found.silent:
		return condition(metav1.ConditionUnknown, v1alpha1.ReasonSilent, "the agent's heartbeats have stopped")
	case found.lastHeard.fault != "":
		return condition(metav1.ConditionFalse, v1alpha1.ReasonAPIServerDown, "the cluster's API server is down: "+found.lastHeard.fault)
	}
	return condition(metav1.ConditionTrue, v1alpha1.ReasonHeartbeat, "the agent's heartbeats arrive")
}

// datedTaints returns the NoExecute taints, each with its own time, or else the time at which the hub first saw it.
func datedTaints(spec, known []v1alpha1.Taint, now time.Time) []v1alpha1.Taint {
	var dated []v1alpha1.Taint
	for _, taint := range spec {
		if taint.Effect != corev1.TaintEffectNoExecute {
			continue
		}
		same := func(other v1alpha1.Taint) bool { return other.Key == taint.Key && other.Value == taint.Value }
		if i := slices.IndexFunc(known, same); taint.TimeAdded == nil && i >= 0 {
			taint.TimeAdded = known[i].TimeAdded
		}
		if taint.TimeAdded == nil {
			taint.TimeAdded = new(metav1.NewTime(now))
		}
		dated = append(dated, taint)
	}
	return dated
}

// originalOf handles a cluster that has joined under several names. The name that was a member, or else the oldest, is the
// original. originalOf returns that name, or "" if cluster is itself the original.
func originalOf(cluster *v1alpha1.SpokeCluster, sameCluster []v1alpha1.SpokeCluster) string {
	first := cluster
	for i := range sameCluster {
		if other := &sameCluster[i]; other.Name != cluster.Name && precedes(other, first) {
			first = other
		}
	}
	if first == cluster {
		return ""
	}
	return first.Name
}

func precedes(a, b *v1alpha1.SpokeCluster) bool {
	if admitted(a) != admitted(b) {
		return admitted(a)
	}
	return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name)) < 0
}

func admitted(cluster *v1alpha1.SpokeCluster) bool {
	return slices.Contains([]string{v1alpha1.ReasonHeartbeat, v1alpha1.ReasonAPIServerDown, v1alpha1.ReasonSilent}, readyReason(cluster))
}

// clip bounds the text that others put into a condition.
func clip(text string) string {
	const maxLength = 512
	return strings.ToValidUTF8(text[:min(len(text), maxLength)], "")
}
