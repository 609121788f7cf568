package notify

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/text"
)

// The bounds of a backlog, which is written anew with each delivery.
const (
	maxBacklog      = 500
	maxBacklogBytes = 256 << 10
)

// problem is why a Notifier is not Ready.
type problem struct {
	reason, message string
}

// enqueue adds events to the backlog. If that is full the oldest go, since the newest say how things stand.
func enqueue(status *v1alpha1.NotifierStatus, fresh []v1alpha1.Notification, now time.Time) {
	if len(fresh) == 0 {
		return
	}
	all := slices.Concat(status.Backlog, fresh)
	first, size := len(all), 0
	for ; first > 0 && len(all)-first < maxBacklog; first-- {
		size += len(text.JSON(all[first-1]))
		if size > maxBacklogBytes {
			break
		}
	}
	status.Backlog = all[first:]
	if first > 0 {
		status.Dropped += int64(first)
		status.LastDrop = outcomeOf(all[first-1], now, ": the backlog was full")
	}
}

// settle takes the event at an index of the backlog out, if a post has delivered it or was its last.
func settle(status *v1alpha1.NotifierStatus, index int, fate fate, result result, now time.Time) {
	switch fate {
	case kept:
		return
	case delivered:
		status.LastDelivery = outcomeOf(status.Backlog[index], now, "")
	case dropped:
		status.Dropped++
		status.LastDrop = outcomeOf(status.Backlog[index], now, ": the receiver accepts other events, but for this one it "+result.cause)
	}
	status.Backlog = slices.Concat(status.Backlog[:index], status.Backlog[index+1:])
}

func outcomeOf(event v1alpha1.Notification, now time.Time, cause string) *v1alpha1.NotificationOutcome {
	return &v1alpha1.NotificationOutcome{ID: event.ID, Time: stamp(now), Message: fmt.Sprintf("%s of %s%s", event.Reason, event.Resource, cause)}
}

// stamp has whole seconds, as a stored time does, so that a status equals its stored copy.
func stamp(now time.Time) metav1.Time {
	return metav1.NewTime(now.Truncate(time.Second))
}

// failureIn returns the failure of the last post, as a status tells it, so that a restart does not make a dead receiver Ready.
func failureIn(status v1alpha1.NotifierStatus) *problem {
	ready := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady)
	if ready == nil || (ready.Reason != v1alpha1.ReasonDeliveryFailed && ready.Reason != v1alpha1.ReasonRateLimited) {
		return nil
	}
	return &problem{ready.Reason, ready.Message}
}

// summarize derives the fields of a status that only describe.
func summarize(status *v1alpha1.NotifierStatus, generation int64, trouble *problem, now time.Time) {
	ready := metav1.Condition{
		Type: v1alpha1.ConditionReady, Status: metav1.ConditionTrue, Reason: v1alpha1.ReasonListening, Message: "events are posted as they happen",
		ObservedGeneration: generation, LastTransitionTime: stamp(now),
	}
	switch {
	case trouble != nil:
		ready.Status, ready.Reason, ready.Message = metav1.ConditionFalse, trouble.reason, text.Clip(trouble.message, text.MaxMessage)
	case status.LastDelivery == nil:
		ready.Message = "the URL is allowed, and nothing has been posted yet"
	}
	meta.SetStatusCondition(&status.Conditions, ready)
	status.ObservedGeneration, status.Pending = generation, int32(len(status.Backlog))
}

// worthWriting leaves the bookmark out. If only that has moved, the Events were of no interest, and a restarted hub can pass
// over them again.
func worthWriting(stored, wanted v1alpha1.NotifierStatus) bool {
	stored.Bookmark = wanted.Bookmark
	return !equality.Semantic.DeepEqual(stored, wanted)
}
