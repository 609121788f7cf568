package health

import (
	"strings"
	"testing"

	"nave.dev/nave/api/v1alpha1"
)

func TestPodsThatAStrategyLeavesBehindAreCountedAndNotWaitedFor(t *testing.T) {
	for _, c := range []struct {
		kind, strategy, status string
		complete               bool
		says                   string
	}{
		{"StatefulSet", `{"type":"OnDelete"}`, `"updatedReplicas":3`, true, ""},
		{"StatefulSet", `{"type":"OnDelete"}`, `"updatedReplicas":2`, true, "1 pod runs an earlier template, because the update strategy is OnDelete"},
		{"StatefulSet", `{"rollingUpdate":{"partition":2}}`, `"updatedReplicas":1`, true, "2 pods run an earlier template, because the update's partition is 2"},
		{"StatefulSet", `{"rollingUpdate":{"partition":2}}`, `"updatedReplicas":0`, false, "2 pods run an earlier template, because the update's partition is 2"},
		{"StatefulSet", `{"rollingUpdate":{"partition":9}}`, `"updatedReplicas":0`, true, "3 pods run an earlier template, because the update's partition is 9"},
		{"StatefulSet", `{}`, `"updatedReplicas":1`, false, ""},
		{"DaemonSet", `{"type":"OnDelete"}`, `"updatedNumberScheduled":0`, true, "3 pods run an earlier template, because the update strategy is OnDelete"},
	} {
		_, complete, says := replicasOf(decoded(t, `{"apiVersion":"apps/v1","kind":%q,"spec":{"replicas":3,"updateStrategy":%s},"status":{%s,
			"replicas":3,"availableReplicas":3,"desiredNumberScheduled":3,"currentNumberScheduled":3,"numberAvailable":3}}`, c.kind, c.strategy, c.status))
		if complete != c.complete || says != c.says {
			t.Errorf("%+v: got %t and %q", c, complete, says)
		}
	}
}

func TestAPauseIsSaidWhateverTheVerdict(t *testing.T) {
	paused := func(verdict Verdict) Verdict {
		verdict.Replicas = Replicas{Wanted: 2, Serving: 2}
		return pausedDeployment(verdict)
	}
	for reason, c := range map[string]struct {
		got  Verdict
		want v1alpha1.Health
	}{
		"nothing is held back":  {paused(Healthy()), v1alpha1.HealthHealthy},
		"a change is held back": {paused(Progressing("")), v1alpha1.HealthPaused},
		"its pods crash":        {paused(Degraded("CrashLoopBackOff", "")), v1alpha1.HealthDegraded},
		"a rule calls it ready": {overrule(paused(Progressing("")), Healthy()), v1alpha1.HealthHealthy},
		"a rule waits for it":   {overrule(paused(Progressing("")), Progressing("")), v1alpha1.HealthPaused},
	} {
		if c.got.Health != c.want || !strings.Contains(c.got.Words(), "is paused; 2 of 2 replicas are ready") {
			t.Errorf("%s: got %+v, want %s", reason, c.got, c.want)
		}
	}
}

func TestAShareIsPausedOnlyWhenNothingInItIsOnItsWay(t *testing.T) {
	aside := Degraded(ReasonNoScaleTarget, "")
	aside.Aside = true
	ascending := []Verdict{Healthy(), aside, Paused(""), Progressing(""), Degraded("Crash", ""), Failed("Invalid", "")}
	for i, a := range ascending {
		for j, b := range ascending {
			if a.Worse(b) != (i > j) {
				t.Errorf("%+v is worse than %+v: got %t", a, b, a.Worse(b))
			}
		}
	}
}
