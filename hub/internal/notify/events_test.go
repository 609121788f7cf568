package notify

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"nave.dev/nave/api/v1alpha1"
)

var noon = time.Date(2026, time.March, 2, 12, 0, 0, 0, time.UTC)

func stored(uid string, second, version int) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: "shop", UID: types.UID(uid), ResourceVersion: strconv.Itoa(version), CreationTimestamp: metav1.NewTime(noon.Add(time.Duration(second) * time.Second)),
	}
}

func event(uid string, second, version int) *corev1.Event {
	return &corev1.Event{
		ObjectMeta: stored(uid, second, version), Type: corev1.EventTypeWarning, Reason: "Stalled", Source: corev1.EventSource{Component: "nave-hub"},
		InvolvedObject: corev1.ObjectReference{Kind: "App", Namespace: "shop", Name: "web"},
	}
}

func idsOf(events []v1alpha1.Notification) (ids []string) {
	for _, event := range events {
		ids = append(ids, string(event.ID))
	}
	return ids
}

func TestAnEventIsHeardOnlyWhereItsResourceBelongs(t *testing.T) {
	addOn := corev1.ObjectReference{Kind: "ClusterBundle", Name: "dns"}
	for name, c := range map[string]struct {
		change func(*corev1.Event)
		want   string
	}{
		"an App's":                           {func(*corev1.Event) {}, "shop"},
		"a ClusterBundle's":                  {func(e *corev1.Event) { e.Namespace, e.InvolvedObject = "default", addOn }, "nave-system"},
		"a ClusterBundle's, from a tenant":   {func(e *corev1.Event) { e.InvolvedObject = addOn }, ""},
		"a ClusterBundle's with a namespace": {func(e *corev1.Event) { e.InvolvedObject.Kind = "ClusterBundle" }, ""},
		"another namespace's App":            {func(e *corev1.Event) { e.InvolvedObject.Namespace = "bank" }, ""},
		"another source":                     {func(e *corev1.Event) { e.Source.Component = "kubelet" }, ""},
		"no milestone":                       {func(e *corev1.Event) { e.Reason = "Scaled" }, ""},
		"no type":                            {func(e *corev1.Event) { e.Type = "@here" }, ""},
		"no kind of nave's":                  {func(e *corev1.Event) { e.InvolvedObject.Kind = "Pod" }, ""},
		"a name that cannot be looked up":    {func(e *corev1.Event) { e.InvolvedObject.Name = "a/b" }, ""},
	} {
		changed := event("a", 0, 1)
		c.change(changed)
		if got := audienceOf(changed); got != c.want {
			t.Errorf("%s: want %q, got %q", name, c.want, got)
		}
	}
}

func TestEachEventAfterTheNotifierIsReadOnceAndInOrder(t *testing.T) {
	events := []*corev1.Event{event("old", -1, 7), event("just before", 0, 8), event("just after", 0, 10)}
	bookmark := firstBookmark(&v1alpha1.Notifier{ObjectMeta: stored("notifier", 0, 9)}, events)
	for _, step := range []struct {
		reason string
		appear []*corev1.Event
		want   []string
	}{
		{"older events are not replayed", nil, []string{"just after"}},
		{"nothing is read twice", nil, nil},
		{"one second is ordered as stored", []*corev1.Event{event("b", 5, 100), event("a", 5, 99)}, []string{"a", "b"}},
		{"an event may be stored after a newer one", []*corev1.Event{event("late", 3, 101)}, []string{"late"}},
		{"resource versions may start again", []*corev1.Event{event("new etcd", 600, 2)}, []string{"new etcd"}},
		{"what has left the bookmark stays read", nil, nil},
	} {
		events = append(events, step.appear...)
		var fresh []v1alpha1.Notification
		fresh, bookmark = unread(events, bookmark)
		if diff := cmp.Diff(step.want, idsOf(fresh)); diff != "" {
			t.Errorf("%s: %s", step.reason, diff)
		}
	}
	if len(bookmark.Seen) != 1 {
		t.Errorf("want only the last minute in the bookmark, got %v", bookmark.Seen)
	}
}

func TestABurstLeavesABoundedBookmark(t *testing.T) {
	var events []*corev1.Event
	for i := range 3 * maxSeen {
		events = append(events, event(fmt.Sprint(i), i/100, i+1))
	}
	fresh, bookmark := unread(events, v1alpha1.EventBookmark{})
	again, _ := unread(events, bookmark)
	if len(fresh) != len(events) || len(again) != 0 || len(bookmark.Seen) > maxSeen {
		t.Errorf("read %d and then %d, with %d in the bookmark", len(fresh), len(again), len(bookmark.Seen))
	}
}
