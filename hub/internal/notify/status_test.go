package notify

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/types"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/text"
)

func backlog(count int, message string) (events []v1alpha1.Notification) {
	for i := range count {
		events = append(events, v1alpha1.Notification{ID: types.UID(fmt.Sprint(i)), Message: message})
	}
	return events
}

func TestAFullBacklogDropsItsOldestAndSaysSo(t *testing.T) {
	for name, c := range map[string]struct {
		events      []v1alpha1.Notification
		least, most int
	}{
		"just fits":         {backlog(maxBacklog, "short"), maxBacklog, maxBacklog},
		"too many":          {backlog(maxBacklog+3, "short"), maxBacklog, maxBacklog},
		"too long, as JSON": {backlog(100, strings.Repeat("<", text.MaxMessage)), 40, 42},
	} {
		var status v1alpha1.NotifierStatus
		enqueue(&status, c.events[:1], noon)
		enqueue(&status, c.events[1:], noon)
		kept, lost := len(status.Backlog), int(status.Dropped)
		if kept < c.least || kept > c.most || kept+lost != len(c.events) || status.Backlog[0].ID != c.events[lost].ID {
			t.Errorf("%s: kept %d from %s on, and dropped %d", name, kept, status.Backlog[0].ID, lost)
		}
		if told := status.LastDrop != nil && strings.Contains(status.LastDrop.Message, "full"); told != (lost > 0) {
			t.Errorf("%s: dropped %d, and says %+v", name, lost, status.LastDrop)
		}
	}
}

func TestOnlyAFailedPostIsRememberedOverARestart(t *testing.T) {
	for reason, want := range map[string]bool{v1alpha1.ReasonDeliveryFailed: true, v1alpha1.ReasonRateLimited: true, v1alpha1.ReasonURLNotAllowed: false} {
		var status v1alpha1.NotifierStatus
		summarize(&status, 1, &problem{reason, "words"}, noon)
		if got := failureIn(status); (got != nil) != want {
			t.Errorf("%s: got %v", reason, got)
		}
	}
}
