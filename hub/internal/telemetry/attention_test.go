package telemetry

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	testclock "k8s.io/utils/clock/testing"
	"sigs.k8s.io/yaml"

	"nave.dev/nave/api/v1alpha1"
)

func resourceWith(t *testing.T, kind, status string) *unstructured.Unstructured {
	t.Helper()
	resource := &unstructured.Unstructured{}
	if err := yaml.Unmarshal(fmt.Appendf(nil, "{kind: %s, metadata: {namespace: shop, name: web}, status: {%s}}", kind, status), resource); err != nil {
		t.Fatal(err)
	}
	return resource
}

func samplesOf(named attention) map[string]float64 {
	samples := map[string]float64{}
	named.collect(func(_ *prometheus.Desc, value float64, labels ...string) { samples[strings.Join(labels, " ")] = value })
	return samples
}

func TestAResourceIsNamedOnlyWhileItNeedsAttention(t *testing.T) {
	const stalled = `conditions: [{type: Stalled, status: "True"}]`
	for _, c := range []struct{ kind, status, state string }{
		{"App", "rollout: {phase: Complete, stages: [{phase: Complete}]}", ""},
		{"App", stalled, "stalled"},
		{"WorkflowRun", stalled, ""},
		{"Session", stalled, ""},
		{"Bundle", "rollout: {phase: Failed}", "rollout_failed"},
		{"Bundle", "rollout: {phase: RolledBack}", "rollout_failed"},
		{"Bundle", "rollout: {phase: Undone}", ""},
		{"App", "rollout: {stages: [{phase: Complete}, {phase: AwaitingApproval}]}", "awaiting_approval"},
		{"App", "holds: [{reason: Frozen}, {reason: AwaitingApproval}]", "awaiting_approval"},
		{"WorkflowRun", "awaitsApprovalFor: [eu]", "awaiting_approval"},
		{"App", "holds: [{reason: Frozen}]", ""},
	} {
		named, want := attention{}, map[string]float64{}
		named.addResource(resourceWith(t, c.kind, c.status))
		if c.state != "" {
			want[c.state+" "+c.kind+" shop web"] = 1
		}
		if diff := cmp.Diff(want, samplesOf(named)); diff != "" {
			t.Errorf("%s with %s: %s", c.kind, c.status, diff)
		}
	}
}

func TestOneTenantsManyNamesCrowdOutNoOthers(t *testing.T) {
	named := attention{}
	for i := range maxNamed + 7 {
		named.add(stateStalled, v1alpha1.ResourceID{Kind: "App", Namespace: "many", Name: fmt.Sprint(i)})
	}
	named.add(stateStalled, v1alpha1.ResourceID{Kind: "App", Namespace: "shop", Name: "web"})
	if got := samplesOf(named); len(got) != maxNamed+2 || got["stalled App many (other)"] != 7 || got["stalled App shop web"] != 1 {
		t.Error(got)
	}
}

func TestARunThatHasMovedIsNamedForAWhile(t *testing.T) {
	clock := testclock.NewFakeClock(time.Now())
	c := newCounters(clock)
	c.resourceChanged(resourceWith(t, "WorkflowRun", "cluster: eu"), resourceWith(t, "WorkflowRun", "cluster: us"))
	if diff := cmp.Diff([]v1alpha1.ResourceID{{Kind: "WorkflowRun", Namespace: "shop", Name: "web"}}, c.moved.recent()); diff != "" {
		t.Error(diff)
	}
	clock.Step(movedFor + time.Second)
	if got := c.moved.recent(); len(got) != 0 {
		t.Error(got)
	}
}
