package membership

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/api/v1alpha1"
)

func TestReadyStatesTheGravestFinding(t *testing.T) {
	faulty := lastHeard{ever: true, fault: "etcd"}
	for _, c := range []struct {
		found  finding
		status metav1.ConditionStatus
		reason string
	}{
		{finding{lastHeard: lastHeard{ever: true}}, metav1.ConditionTrue, v1alpha1.ReasonHeartbeat},
		{finding{}, metav1.ConditionUnknown, v1alpha1.ReasonAwaitingAgent},
		{finding{lastHeard: faulty}, metav1.ConditionFalse, v1alpha1.ReasonAPIServerDown},
		{finding{lastHeard: faulty, silent: true}, metav1.ConditionUnknown, v1alpha1.ReasonSilent},
		{finding{lastHeard: lastHeard{ever: true}, original: "b"}, metav1.ConditionFalse, v1alpha1.ReasonDuplicate},
	} {
		if got := readyCondition("a", c.found); got.Status != c.status || got.Reason != c.reason {
			t.Errorf("%+v gives %+v, want %s for %s", c.found, got, c.status, c.reason)
		}
	}
}

func TestATaintKeepsTheTimeAtWhichItWasFirstSeen(t *testing.T) {
	taint := func(key, value string, added int64) v1alpha1.Taint {
		taint := v1alpha1.Taint{Key: key, Value: value, Effect: corev1.TaintEffectNoExecute}
		if added > 0 {
			taint.TimeAdded = new(metav1.Unix(added, 0))
		}
		return taint
	}
	spec := []v1alpha1.Taint{
		taint("known", "", 0), taint("new", "", 0), taint("changed", "2", 0), taint("dated", "", 5),
		{Key: "mild", Effect: corev1.TaintEffectNoSchedule},
	}
	known := []v1alpha1.Taint{taint("known", "", 1), taint("changed", "1", 1), taint("dated", "", 1), taint("lifted", "", 1)}
	want := []v1alpha1.Taint{taint("known", "", 1), taint("new", "", 9), taint("changed", "2", 9), taint("dated", "", 5)}
	if diff := cmp.Diff(want, datedTaints(spec, known, time.Unix(9, 0))); diff != "" {
		t.Error(diff)
	}
}

func TestOfSeveralNamesOneClusterKeepsOne(t *testing.T) {
	born := func(name, reason string, second int64) v1alpha1.SpokeCluster {
		cluster := clusterWith(name, reason)
		cluster.CreationTimestamp = metav1.Unix(second, 0)
		return cluster
	}
	for why, c := range map[string]struct{ keeps, loses v1alpha1.SpokeCluster }{
		"a member, even a silent one, over an older name": {born("b", v1alpha1.ReasonSilent, 2), born("a", v1alpha1.ReasonAwaitingAgent, 1)},
		"the older of two members":                        {born("b", v1alpha1.ReasonSilent, 1), born("a", v1alpha1.ReasonHeartbeat, 2)},
		"the first by name of two of one age":             {born("a", "", 1), born("b", "", 1)},
	} {
		both := []v1alpha1.SpokeCluster{c.loses, c.keeps}
		if originalOf(&c.keeps, both) != "" || originalOf(&c.loses, both) != c.keeps.Name {
			t.Errorf("want %s", why)
		}
	}
}

func TestAnAgentCannotFloodItsCondition(t *testing.T) {
	if got := clip("x" + strings.Repeat("é", 100_000)); len(got) != 511 {
		t.Errorf("%d bytes remain, want all the whole characters in 512", len(got))
	}
}
