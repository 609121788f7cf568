package membership_test

import (
	"strings"
	"testing"

	"nave.dev/nave/e2e/internal/rig"
)

func TestCordonAndUncordonChangeOnlyWhatTheyOwn(t *testing.T) {
	t.Parallel()
	name := newName(t)
	rig.Must(t, hub.Create(t.Context(), member(name)), hub.Patch(t.Context(), member(name), merge(`{"spec":{"taints":[
		{"key":"nave.dev/drain","effect":"NoExecute"}, {"key":"gpu","effect":"NoSchedule"}]}}`)))

	awaitVerdict(t, name, "cordon")
	cluster := get(t, hub, member(name))
	if taints := cluster.Status.Taints; !cluster.Spec.Unschedulable || len(taints) != 1 || taints[0].TimeAdded == nil {
		t.Errorf("want a cordon and one dated taint, got %+v", cluster)
	}
	if said := nave(t, "cordon", name).stdout; !strings.Contains(said, "already") {
		t.Errorf("a second cordon says: %s", said)
	}

	awaitVerdict(t, name, "uncordon")
	cluster = get(t, hub, member(name))
	if taints := cluster.Spec.Taints; cluster.Spec.Unschedulable || len(taints) != 1 || taints[0].Key != "gpu" || len(cluster.Status.Taints) > 0 {
		t.Errorf("want no cordon and only the taint gpu, got %+v", cluster)
	}
}

func TestAnInvalidNamespaceSelectorIsReported(t *testing.T) {
	t.Parallel()
	name := newName(t)
	rig.Must(t, hub.Create(t.Context(), member(name)), hub.Patch(t.Context(), member(name),
		merge(`{"spec":{"namespaceSelector":{"matchExpressions":[{"key":"team","operator":"Among"}]}}}`)))
	rig.Eventually(t, func() error {
		message := readiness(t, name).Message
		return rig.Expect(strings.Contains(message, "spec.namespaceSelector") && strings.Contains(message, "Among"), "the message is %q", message)
	})
}
