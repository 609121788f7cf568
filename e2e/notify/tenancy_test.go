package notify_test

import (
	"fmt"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/text"
)

func TestANotifierHearsOnlyItsOwnNamespaceAndOnlyAdminsHearClusterBundles(t *testing.T) {
	t.Parallel()
	shop, bank := fleet.Scene(t), fleet.Scene(t)
	public, system := shop.In(metav1.NamespaceDefault), shop.In(names.SystemNamespace)
	inShop, inPublic, inSystem := healthy(t), healthy(t), healthy(t)
	notify(shop, "chat", inShop.url)
	notify(public, "chat", inPublic.url)
	notify(system, "chat", inSystem.url)

	// What edit may do to Events differs between versions of Kubernetes.
	const tenant = "--as=tenant"
	public.Kubectl("create", "role", "events", "--verb=*", "--resource=events,events.events.k8s.io")
	public.Kubectl("create", "rolebinding", "events", "--role=events", "--user=tenant")
	rig.Eventually(t, func() error {
		_, err := public.TryKubectl("", "get", tenant, "events")
		return err
	})
	addOnEvent := func(message string) string {
		event := milestone("ClusterBundle", "", "dns", v1alpha1.MilestoneApproved, message)
		event.APIVersion, event.Kind = "v1", "Event"
		return string(text.JSON(event))
	}
	for _, document := range []string{
		addOnEvent("forged"),
		flow.Object("events.k8s.io/v1", "Event", `forged, labels: {nave.dev/milestone: "true"}`, "regarding: {kind: ClusterBundle, name: dns}",
			"eventTime: '2026-03-02T12:00:00.000000Z'", "type: Normal", "reason: Approved", "action: Approve", "reportingController: nave.dev/hub", "reportingInstance: hub"),
	} {
		public.AwaitRefusal(document, "only nave's hub", "create", tenant, "-f", "-")
	}
	unlabelled := milestone("ClusterBundle", "", "dns", v1alpha1.MilestoneApproved, "unlabelled")
	unlabelled.Labels = nil
	_, labelErr := public.TryKubectl("", "label", tenant, "event", store(public, unlabelled).Name, v1alpha1.LabelMilestone+"=true")
	_, deleteErr := public.TryKubectl("", "delete", tenant, "event", store(public, milestone("ClusterBundle", "", "dns", v1alpha1.MilestoneStalled, "add-on")).Name)
	rig.Must(t, rig.Fails(labelErr, "only nave's hub"), rig.Fails(deleteErr, "only nave's hub"))

	happen(bank, "bank")
	happen(shop, "shop")
	happen(public, "default")
	_, err := public.TryKubectl(addOnEvent("from the hub"), "create", "--as=system:serviceaccount:nave-system:nave-hub", "-f", "-")
	rig.Must(t, err)
	inShop.await("shop")
	inPublic.await("default")
	inSystem.await("add-on", "from the hub")
}

func TestEditWritesANotifierAndViewReadsItButNeitherWritesItsStatus(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	editor, viewer := s.Grant("edit", s.Namespace), s.Grant("view", s.Namespace)
	manifest := flow.Resource("Notifier", "chat", "secretName: chat", "events: [AwaitingApproval, RolledBack, FailedOver, Stalled]")
	_, viewerErr := s.TryKubectl(manifest, "create", viewer, "-f", "-")
	_, editorErr := s.TryKubectl(manifest, "create", editor, "-f", "-")
	_, statusErr := s.TryKubectl("", "patch", editor, "notifier/chat", "--subresource=status", "--type=merge", "-p", `{"status":{"dropped":1}}`)
	rig.Must(t, rig.Fails(viewerErr, "forbidden"), editorErr, rig.Fails(statusErr, "forbidden"), rig.Mentions(s.Kubectl("get", viewer, "notifiers"), "chat"))
	s.Kubectl("delete", editor, "notifier/chat")
}

func TestReceiversThatHangDelayNoOtherTenant(t *testing.T) {
	t.Parallel()
	stuck, other := fleet.Scene(t), fleet.Scene(t)
	tarpit, chat := newReceiver(t, "hooks", hang), healthy(t)
	const count = 20
	for i := range count {
		notify(stuck, fmt.Sprint("chat-", i), tarpit.url)
	}
	notify(other, "chat", chat.url)
	happen(stuck, "stuck")
	rig.Eventually(t, func() error { return rig.Equal(count, tarpit.hanging.Load()) })
	happen(other, "through")
	chat.await("through")
	awaitStatus(stuck, "chat-0", v1alpha1.ReasonDeliveryFailed, 1, "does not answer in time")
}
