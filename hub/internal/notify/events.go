package notify

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/names"
)

const (
	// lateness is how much older than the newest Event another may be when it appears. An API server dates an Event before it
	// stores it, and the clocks of several servers differ.
	lateness = time.Minute
	// maxSeen bounds a bookmark. A burst beyond it shortens lateness.
	maxSeen = 1000
)

var milestones = []v1alpha1.Milestone{
	v1alpha1.MilestoneAwaitingApproval, v1alpha1.MilestoneApproved, v1alpha1.MilestoneRolloutComplete,
	v1alpha1.MilestoneRolledBack, v1alpha1.MilestoneFailedOver, v1alpha1.MilestoneStalled,
}

// audienceOf returns the namespace whose Notifiers may hear an Event, or nothing if the hub would not write such an Event. The
// admission policy nave-milestones keeps the tenants of default from writing a ClusterBundle's.
func audienceOf(event *corev1.Event) string {
	about := event.InvolvedObject
	switch {
	case event.Source.Component != "nave-hub",
		event.Type != corev1.EventTypeNormal && event.Type != corev1.EventTypeWarning,
		!slices.Contains(milestones, v1alpha1.Milestone(event.Reason)),
		!slices.Contains(kinds.OfResources, about.Kind),
		len(validation.IsDNS1123Subdomain(about.Name)) > 0:
		return ""
	case about.Kind != assignment.KindClusterBundle && about.Namespace == event.Namespace:
		return event.Namespace
	case about.Kind == assignment.KindClusterBundle && about.Namespace == "" && event.Namespace == metav1.NamespaceDefault:
		return names.SystemNamespace
	}
	return ""
}

// firstBookmark passes over the Events that are older than a Notifier. Times have whole seconds, so within the Notifier's own
// second the resource versions decide.
func firstBookmark(notifier *v1alpha1.Notifier, events []*corev1.Event) v1alpha1.EventBookmark {
	bookmark := v1alpha1.EventBookmark{Since: notifier.CreationTimestamp}
	for _, event := range events {
		if event.CreationTimestamp.Equal(&bookmark.Since) && kube.Newer(notifier, event) {
			bookmark.Seen = append(bookmark.Seen, event.UID)
		}
	}
	return bookmark
}

// unread returns the Events after a bookmark, the oldest first, and the bookmark that follows them. A resource version would be
// a smaller bookmark, but it goes back when the etcd that holds Events is replaced, and forward when an old Event is edited.
func unread(events []*corev1.Event, bookmark v1alpha1.EventBookmark) (fresh []v1alpha1.Notification, next v1alpha1.EventBookmark) {
	events = slices.DeleteFunc(slices.Clone(events), func(event *corev1.Event) bool { return event.CreationTimestamp.Before(&bookmark.Since) })
	slices.SortFunc(events, func(a, b *corev1.Event) int {
		stored, _ := resourceversion.CompareResourceVersion(a.ResourceVersion, b.ResourceVersion)
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), stored)
	})
	seen := sets.New(bookmark.Seen...)
	for _, event := range events {
		if !seen.Has(event.UID) {
			fresh = append(fresh, notificationOf(event))
		}
	}
	if len(fresh) == 0 {
		return nil, bookmark
	}
	next.Since = bookmark.Since
	advance := func(to time.Time) {
		if to.After(next.Since.Time) {
			next.Since = metav1.NewTime(to)
		}
	}
	advance(events[len(events)-1].CreationTimestamp.Add(-lateness))
	if len(events) > maxSeen {
		advance(events[len(events)-maxSeen].CreationTimestamp.Time)
	}
	for _, event := range events {
		if !event.CreationTimestamp.Before(&next.Since) {
			next.Seen = append(next.Seen, event.UID)
		}
	}
	return fresh, next
}

func notificationOf(event *corev1.Event) v1alpha1.Notification {
	about := event.InvolvedObject
	return v1alpha1.Notification{
		ID: event.UID, Time: event.CreationTimestamp, Type: event.Type, Reason: v1alpha1.Milestone(event.Reason), Message: event.Message,
		Resource: v1alpha1.ResourceID{Kind: about.Kind, Namespace: about.Namespace, Name: about.Name},
	}
}
