package notify_test

import (
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/hack/testbed"
)

func TestNoEventIsLostToAKilledHubOrToItsOwnExpiry(t *testing.T) {
	s, chat := fleet.Scene(t), newReceiver(t, "hooks", hang)
	notify(s, "chat", chat.url)
	happen(s, "in flight")
	chat.awaitTries(1)
	start := s.Stop(testbed.Hub)
	rig.Must(t, s.Client().DeleteAllOf(t.Context(), &corev1.Event{}, client.InNamespace(s.Namespace)))
	happen(s, "while the hub is away")
	late := healthy(t)
	notify(s, "late", late.url)
	happen(s, "after a new Notifier")
	chat.answerAll(http.StatusOK)
	start()

	accepted := chat.await("in flight", "while the hub is away", "after a new Notifier")
	tried, _ := chat.posts()
	rig.Must(t, rig.Equal(tried[0], accepted[0]))
	late.await("after a new Notifier")
}

func TestASettledOrFailingNotifierCausesNoWritesEvenAfterARestart(t *testing.T) {
	s, chat, dead := fleet.Scene(t), healthy(t), newReceiver(t, "hooks", http.StatusServiceUnavailable)
	notify(s, "chat", chat.url, "events: [RolledBack]")
	notify(s, "dead", dead.url, "events: [RolledBack]")
	happen(s, "before")
	chat.await("before")
	awaitStatus(s, "chat", v1alpha1.ReasonListening, 0)
	awaitStatus(s, "dead", v1alpha1.ReasonDeliveryFailed, 1)

	writes := s.Writes()
	store(s, milestone("App", s.Namespace, "web", v1alpha1.MilestoneApproved, "of no interest"))
	dead.awaitTries(dead.tries() + 1)
	s.Stop(testbed.Hub)()
	dead.awaitTries(dead.tries() + 2)
	ours := slices.DeleteFunc(writes(), func(w rig.Write) bool { return w.ObjectRef.Namespace != s.Namespace })
	rig.Must(t, rig.Expect(len(ours) == 0, "the hub has written %+v", ours))

	happen(s, "after")
	chat.await("before", "after")
}

func TestTheHubWatchesEventsOnlyWhileThereIsANotifier(t *testing.T) {
	s := fleet.Scene(t)
	watches := regexp.MustCompile(`(?m)^apiserver_longrunning_requests\{.*group="",resource="events",.*verb="WATCH".*\} (\d+)$`)
	awaitWatches := func(want int) {
		t.Helper()
		rig.Eventually(t, func() error {
			got := 0
			for _, match := range watches.FindAllStringSubmatch(s.Kubectl("get", "--raw", "/metrics"), -1) {
				count, _ := strconv.Atoi(match[1])
				got += count
			}
			return rig.Equal(want, got)
		})
	}
	for range 2 {
		awaitWatches(0)
		chat := healthy(t)
		notify(s, "chat", chat.url)
		happen(s, "heard")
		chat.await("heard")
		awaitWatches(1)
		s.Delete(rig.Get[v1alpha1.Notifier](s, "chat"))
	}
}
