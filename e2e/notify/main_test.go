// Package notify_test checks Notifiers, against receivers on loopback. It needs no spoke, since most tests store the Events
// that the hub would.
package notify_test

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/hack/testbed"
)

var (
	fleet rig.Fleet
	// server has every receiver. The hub may post only below /hooks.
	server   *httptest.Server
	handlers = http.NewServeMux()
)

func TestMain(m *testing.M) {
	server = httptest.NewServer(handlers)
	rig.Main(m, testbed.Options{HubArgs: []string{"--allowed-urls", server.URL + "/hooks"}}, &fleet)
}

func secret(name, url string) string {
	return flow.Object("v1", "Secret", name, "stringData: {url: '"+url+"'}")
}

// notify makes a Notifier and its Secret, both with one name, until the test ends.
func notify(s rig.Scene, name, url string, spec ...string) {
	s.T.Helper()
	s.Apply(flow.Documents(secret(name, url), flow.Resource("Notifier", name, append(spec, "secretName: "+name)...)))
	s.T.Cleanup(func() {
		notifier := &v1alpha1.Notifier{ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: name}}
		rig.Must(s.T, client.IgnoreNotFound(s.Client().Delete(context.WithoutCancel(s.T.Context()), notifier)))
	})
}

func milestone(kind, namespace, name string, reason v1alpha1.Milestone, message string) *corev1.Event {
	return &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: cmp.Or(namespace, metav1.NamespaceDefault), GenerateName: "milestone-", Labels: map[string]string{v1alpha1.LabelMilestone: "true"},
		},
		InvolvedObject: corev1.ObjectReference{APIVersion: v1alpha1.GroupVersion.String(), Kind: kind, Namespace: namespace, Name: name},
		Source:         corev1.EventSource{Component: "nave-hub"},
		Type:           corev1.EventTypeWarning, Reason: string(reason), Message: message,
	}
}

func store(s rig.Scene, event *corev1.Event) *corev1.Event {
	s.T.Helper()
	rig.Must(s.T, s.Client().Create(s.T.Context(), event))
	return event
}

// happen stores an Event of the App web for each message.
func happen(s rig.Scene, messages ...string) {
	s.T.Helper()
	for _, message := range messages {
		store(s, milestone("App", s.Namespace, "web", v1alpha1.MilestoneRolledBack, message))
	}
}

// awaitStatus waits until a Notifier has so many events pending, and Ready has a reason and mentions the words.
func awaitStatus(s rig.Scene, name, reason string, pending int32, words ...string) v1alpha1.NotifierStatus {
	s.T.Helper()
	return rig.Await(s, name, func(n *v1alpha1.Notifier) error {
		ready := meta.FindStatusCondition(n.Status.Conditions, v1alpha1.ConditionReady)
		if ready == nil || n.Status.ObservedGeneration != n.Generation {
			return errors.New("the hub has not seen this generation")
		}
		return errors.Join(rig.Equal(reason, ready.Reason), rig.Equal(reason == v1alpha1.ReasonListening, ready.Status == metav1.ConditionTrue),
			rig.Equal(pending, n.Status.Pending), rig.Mentions(ready.Message, words...))
	}).Status
}
