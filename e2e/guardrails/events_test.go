package guardrails_test

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/hack/testbed"
)

func TestRoutineChangesAreNoWarningsAndAPlainCreateHasNoEvent(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	events := func(options ...client.ListOption) []corev1.Event {
		var list corev1.EventList
		rig.Must(t, s.Client().List(t.Context(), &list, append(options, client.InNamespace(s.Namespace))...))
		return list.Items
	}
	s.Apply(shop(flow.On(eu), "web:1", 1))
	s.AwaitReady("app/shop")
	rig.Must(t, rig.Equal(0, len(milestones(s))))
	s.Apply(shop(flow.On(eu), "web:1", 3))
	s.AwaitReady("app/shop")
	s.Apply(shop(flow.On(eu), "web:2", 3))
	s.AwaitReady("app/shop")
	s.Nave("rollout", "undo", "app/shop")
	s.AwaitStalled("app/shop", "Undone")
	rig.Must(t, rig.Equal([]string{"RolloutComplete", "RolledBack"}, milestones(s)), rig.Equal(0, len(events(client.MatchingFields{"type": corev1.EventTypeWarning}))))
}

func TestEveryKindSaysOnceThatItIsStalled(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	nowhere := "placement: " + flow.On("nowhere")
	s.Apply(flow.Documents(
		shop(flow.On("nowhere"), "web:1", 1),
		flow.Resource("Bundle", "parts", nowhere, flow.List("manifests", flow.Object("v1", "ConfigMap", "a"))),
		flow.Pool(flow.On("nowhere"), 0, 1, flow.Pods("tool:1")),
		flow.Resource("Monitor", "all", nowhere, "selector: {}"),
		flow.Resource("Session", "mine", "poolName: none"),
		flow.Workflow("{}", []string{flow.Component("a", flow.Pods("tool:1"))}, "webhook: {secretName: none, key: none}"),
		flow.Resource("WorkflowRun", "first", "workflowName: none"),
	))
	rig.Eventually(t, func() error {
		var events corev1.EventList
		rig.Must(t, s.Client().List(t.Context(), &events, client.InNamespace(s.Namespace), client.MatchingFields{"reason": "Stalled", "type": corev1.EventTypeWarning}))
		kinds := map[string]int{}
		for _, event := range events.Items {
			kinds[event.InvolvedObject.Kind]++
		}
		return rig.Equal(map[string]int{"App": 1, "Bundle": 1, "WorkerPool": 1, "Monitor": 1, "Session": 1, "Workflow": 1, "WorkflowRun": 1}, kinds)
	})
}

func TestAMilestoneIsStoredOnceAndBeforeTheStatusThatTellsOfIt(t *testing.T) {
	s := fleet.Scene(t)
	s.Apply(shop(flow.On(eu), "web:1", 1))
	s.AwaitReady("app/shop")
	lift := s.Deny("apps/status", "not now")
	s.Apply(shop(flow.On("nowhere"), "web:1", 1))
	s.AwaitEvents("Stalled", "NoMatchingCluster")
	s.Stop(testbed.Hub)()
	lift()
	s.AwaitStalled("app/shop", "NoMatchingCluster")
	rig.Must(t, rig.Equal(1, len(slices.DeleteFunc(s.Events("Stalled"), func(message string) bool { return !strings.HasPrefix(message, "NoMatchingCluster") }))))
}
