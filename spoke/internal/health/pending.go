package health

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/spoke/internal/pods"
)

const (
	// stuckAfter is how long a pod is unschedulable before the hub hears that it is, and may move it.
	stuckAfter = 30 * time.Second
	// longestEventInterval bounds how seldom events are read for a pod that has been pending for long.
	longestEventInterval = 5 * time.Minute

	// ReasonQuotaExceeded is the reason of a write of the agent's own that a ResourceQuota has refused.
	ReasonQuotaExceeded = "QuotaExceeded"
)

var (
	// quotaRefusal matches the words in which the admission plugin ResourceQuota refuses an object.
	quotaRefusal = regexp.MustCompile(`exceeded quota: |failed quota: |insufficient quota to `)

	// fromOthers selects the events about pods that a node autoscaler may have written.
	fromOthers = fields.ParseSelectorOrDie("involvedObject.kind=Pod,source!=kubelet,source!=default-scheduler")
)

// ByQuota reports whether a message tells of a ResourceQuota's refusal.
func ByQuota(message string) bool {
	return quotaRefusal.MatchString(message)
}

// Pending counts the pods of one namespace that no node has taken for a while.
type Pending struct {
	Unschedulable int32
	// Declined counts the unschedulable pods for which a node autoscaler has said that it adds no node.
	Declined int32
	// RecheckIn is how soon the counts may change with no change to a pod, or zero.
	RecheckIn time.Duration
}

// Pending looks at pods of one namespace. It reads events only if some are unschedulable.
func (c Checker) Pending(ctx context.Context, own []*pods.Pod) (pending Pending) {
	var stuck []*pods.Pod
	for _, pod := range own {
		if pod.Fault == nil || pod.Fault.Reason != pods.ReasonUnschedulable || pod.Terminating {
			continue
		}
		age := c.Clock.Since(pod.Fault.Since)
		recheckIn := stuckAfter - age
		if age >= stuckAfter {
			stuck, recheckIn = append(stuck, pod), min(age/4, longestEventInterval)
		}
		pending.RecheckIn = sooner(pending.RecheckIn, recheckIn)
	}
	pending.Unschedulable = int32(len(stuck))
	if len(stuck) == 0 {
		return pending
	}
	var events corev1.EventList
	if c.Reader.List(ctx, &events, client.InNamespace(stuck[0].Namespace), client.MatchingFieldsSelector{Selector: fromOthers}) == nil {
		pending.Declined = countDeclined(stuck, events.Items)
	}
	return pending
}

func sooner(a, b time.Duration) time.Duration {
	if a == 0 || b != 0 && b < a {
		return b
	}
	return a
}

// countDeclined counts the pods that some node autoscaler has looked at, and for which no autoscaler's latest event promises a
// node.
func countDeclined(stuck []*pods.Pod, events []corev1.Event) (declined int32) {
	slices.SortStableFunc(events, func(a, b corev1.Event) int { return a.LastTimestamp.Compare(b.LastTimestamp.Time) })
	byPod := map[string][]*corev1.Event{}
	for i := range events {
		name := events[i].InvolvedObject.Name
		byPod[name] = append(byPod[name], &events[i])
	}
	for _, pod := range stuck {
		var judged, byClusterAutoscaler, byKarpenter bool
		for _, event := range byPod[pod.Name] {
			switch {
			case event.LastTimestamp.Before(&pod.CreationTimestamp):
				// It is about an earlier pod of this name.
			case event.Reason == "TriggeredScaleUp" || event.Reason == "NotTriggerScaleUp":
				judged, byClusterAutoscaler = true, event.Reason == "TriggeredScaleUp"
			case event.Reason == "Nominated" || event.Reason == "FailedScheduling" && strings.HasPrefix(event.Message, "Failed to schedule pod"):
				judged, byKarpenter = true, event.Reason == "Nominated"
			}
		}
		if judged && !byClusterAutoscaler && !byKarpenter {
			declined++
		}
	}
	return declined
}

// OverQuota counts the replicas that have no pod because a ResourceQuota refuses it, or refuses the workload itself.
func (v Verdict) OverQuota() int32 {
	if v.Reason == ReasonQuotaExceeded {
		return max(v.Replicas.Wanted-v.Replicas.Scheduled-v.Replicas.Unschedulable, v.Replicas.OverQuota, 0)
	}
	return v.Replicas.OverQuota
}
