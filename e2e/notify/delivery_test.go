package notify_test

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/hack/testbed"
)

// requireDiscretion fails if a receiver's URL is in a status, an Event or the hub's log.
func requireDiscretion(s rig.Scene) {
	s.T.Helper()
	log, err := os.ReadFile(fleet.LogFile(testbed.Hub))
	all := string(log) + s.Kubectl("get", "notifiers,events", "-o", "yaml")
	rig.Must(s.T, err, rig.Expect(!strings.Contains(all, token) && !strings.Contains(all, server.URL), "a URL shows in:\n%s", all))
}

func TestAPostHasInertTextBesideTheEventsFields(t *testing.T) {
	t.Parallel()
	s, chat := fleet.Scene(t), healthy(t)
	happen(s, "older than the Notifier")
	notify(s, "chat", chat.url+"\n")
	event := store(s, milestone("Bundle", s.Namespace, "orders", v1alpha1.MilestoneStalled, "<!channel> @here"))

	var want post
	want.Text = "Stalled: Bundle `" + s.Namespace + "/orders`: `&lt;!channel&gt; @\u200bhere`"
	want.Event.ID, want.Event.Time = string(event.UID), event.CreationTimestamp.UTC().Format(time.RFC3339)
	want.Event.Type, want.Event.Reason, want.Event.Message = "Warning", "Stalled", event.Message
	want.Event.Resource.Kind, want.Event.Resource.Namespace, want.Event.Resource.Name = "Bundle", s.Namespace, "orders"
	rig.Must(t, rig.Equal(want, chat.await(event.Message)[0]))
	status := awaitStatus(s, "chat", v1alpha1.ReasonListening, 0)
	rig.Must(t, rig.Equal(event.UID, status.LastDelivery.ID), rig.Mentions(s.Kubectl("get", "notifiers"), "PENDING", "LAST DELIVERY", "True"))
}

func TestEventsAndSelectorChooseWhatIsPosted(t *testing.T) {
	t.Parallel()
	s, chat := fleet.Scene(t), healthy(t)
	for _, name := range []string{"web", "other"} {
		s.Apply(flow.Object("nave.dev/v1alpha1", "Monitor", name+", labels: {team: "+name+"}", "spec: {placement: {}, selector: {}}"))
	}
	tell := func(name string, reason v1alpha1.Milestone) {
		store(s, milestone("Monitor", s.Namespace, name, reason, name+" "+string(reason)))
	}
	notify(s, "chat", chat.url, "events: [FailedOver]", "selector: {matchExpressions: [{key: team, operator: Near}]}")
	tell("other", v1alpha1.MilestoneFailedOver)
	tell("gone", v1alpha1.MilestoneFailedOver)
	tell("web", v1alpha1.MilestoneApproved)
	tell("web", v1alpha1.MilestoneFailedOver)
	awaitStatus(s, "chat", v1alpha1.ReasonInvalidSelector, 0, "Near")
	notify(s, "chat", chat.url, "events: [FailedOver]", "selector: {matchLabels: {team: web}}")
	chat.await("web FailedOver")

	t.Log("A wider spec replays nothing")
	notify(s, "chat", chat.url, "events: [FailedOver, Approved]")
	tell("other", v1alpha1.MilestoneApproved)
	chat.await("web FailedOver", "other Approved")
}

func TestADeadReceiverShowsInTheStatusAndGetsEverythingInOrderOnceItIsBack(t *testing.T) {
	t.Parallel()
	s, chat := fleet.Scene(t), newReceiver(t, "hooks", hangUp)
	notify(s, "chat", chat.url)
	happen(s, "one", "two", "three")
	awaitStatus(s, "chat", v1alpha1.ReasonDeliveryFailed, 3, "no HTTP answer")
	requireDiscretion(s)
	chat.answerAll(http.StatusInternalServerError)
	awaitStatus(s, "chat", v1alpha1.ReasonDeliveryFailed, 3, "500")
	requireDiscretion(s)
	chat.answerAll(http.StatusOK)
	chat.await("one", "two", "three")
	awaitStatus(s, "chat", v1alpha1.ReasonListening, 0)
}

func TestEventsWaitUntilTheSecretHasAnAllowedURL(t *testing.T) {
	t.Parallel()
	s, closed, limited, chat := fleet.Scene(t), newReceiver(t, "admin", http.StatusOK), newReceiver(t, "hooks", http.StatusTooManyRequests), healthy(t)
	notify(s, "chat", closed.url)
	happen(s, "one")
	awaitStatus(s, "chat", v1alpha1.ReasonURLNotAllowed, 1, "--allowed-urls", "admin")
	requireDiscretion(s)
	s.Apply(secret("chat", chat.url+"%zz"))
	awaitStatus(s, "chat", v1alpha1.ReasonInvalidURL, 1)
	requireDiscretion(s)
	s.Kubectl("delete", "secret", "chat")
	awaitStatus(s, "chat", v1alpha1.ReasonSecretMissing, 1, "kubectl create secret")

	t.Log("Retry-After holds for further events too, but not for another URL")
	s.Apply(secret("chat", limited.url))
	awaitStatus(s, "chat", v1alpha1.ReasonRateLimited, 1)
	happen(s, "two")
	awaitStatus(s, "chat", v1alpha1.ReasonRateLimited, 2)
	s.Apply(secret("chat", chat.url))
	chat.await("one", "two")
	rig.Must(t, rig.Equal(0, closed.tries()), rig.Equal(1, limited.tries()),
		rig.Fails(s.TryApply(flow.Resource("Notifier", "direct", "secretName: '"+chat.url+"'")), "name of a Secret"))
}

func TestAnEventThatTheReceiverRefusesBlocksNoOther(t *testing.T) {
	t.Parallel()
	s, chat := fleet.Scene(t), healthy(t)
	chat.answerWith(func(p post) int {
		if p.Event.Message == "poison" {
			return http.StatusBadRequest
		}
		return http.StatusOK
	})
	notify(s, "chat", chat.url)
	happen(s, "poison", "one", "two")
	chat.await("one", "two")
	status := awaitStatus(s, "chat", v1alpha1.ReasonListening, 0)
	rig.Must(t, rig.Equal(1, status.Dropped), rig.Mentions(status.LastDrop.Message, "RolledBack of App/", "400"))
}

func TestAnOverflowShowsInTheStatus(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	notify(s, "chat", "")
	const count = 50
	for i := range count {
		// JSON spends six bytes on each of these.
		happen(s, fmt.Sprint(i, strings.Repeat("<", 2000)))
	}
	status := rig.Await(s, "chat", func(n *v1alpha1.Notifier) error { return rig.Equal(count, int64(n.Status.Pending)+n.Status.Dropped) }).Status
	rig.Must(t, rig.Expect(status.Dropped > 0, "nothing was dropped"))
	rig.Must(t, rig.Mentions(status.LastDrop.Message, "backlog was full"), rig.Mentions(status.Backlog[status.Pending-1].Message, "49<"))
}

func TestAMilestoneOfTheHubsOwnIsPosted(t *testing.T) {
	t.Parallel()
	s, hook := fleet.Scene(t), healthy(t)
	notify(s, "chat", hook.url, "events: [Stalled]")
	s.Apply(flow.App("web", "{}", flow.Components(flow.Component("web", flow.Pods("web:1")))))
	s.AwaitStalled("app/web")
	rig.Must(t, rig.Mentions(hook.await(s.Events("Stalled")...)[0].Text, "Stalled: App", s.Namespace+"/web", "NoMatchingCluster"))
}
