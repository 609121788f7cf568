package membership

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"

	"nave.dev/nave/api/v1alpha1"
)

const period = 40 * time.Second

func clusterWith(name, reason string) v1alpha1.SpokeCluster {
	cluster := v1alpha1.SpokeCluster{ObjectMeta: metav1.ObjectMeta{Name: name}, Status: v1alpha1.SpokeClusterStatus{ClusterID: name}}
	if reason != "" {
		cluster.Status.Conditions = []metav1.Condition{{Type: v1alpha1.ConditionReady, Reason: reason}}
	}
	return cluster
}

func TestWhenSilenceBegins(t *testing.T) {
	start := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	found, seen := start.Add(time.Second), start.Add(time.Minute)
	old := heartbeat{clusterID: "a", renewed: start.Add(-time.Hour)}
	recent := heartbeat{clusterID: "a", renewed: start.Add(-time.Second)}
	for name, c := range map[string]struct {
		reason  string
		history history
		want    lastHeard
	}{
		"a renewal counts from when the hub saw it, whatever the agent's clock says": {
			v1alpha1.ReasonSilent, history{heartbeat: old, found: found, seen: seen}, lastHeard{ever: true, last: seen}},
		"a Ready cluster gets a full period from when its Lease came into view": {
			v1alpha1.ReasonHeartbeat, history{heartbeat: old, found: found}, lastHeard{ever: true, last: found}},
		"a Ready cluster without a Lease gets a full period too": {
			v1alpha1.ReasonHeartbeat, history{}, lastHeard{ever: true, last: start}},
		"a fault outlasts a restart": {
			v1alpha1.ReasonAPIServerDown, history{heartbeat: heartbeat{fault: "down"}, found: found}, lastHeard{ever: true, last: found, fault: "down"}},
		"an Unknown cluster stays so until a renewal is seen": {
			v1alpha1.ReasonSilent, history{heartbeat: recent, found: found}, lastHeard{ever: true}},
		"a cluster that has just joined need not wait for its next heartbeat": {
			"", history{heartbeat: recent, found: found}, lastHeard{ever: true, last: found}},
		"an old heartbeat admits no newcomer": {
			v1alpha1.ReasonAwaitingAgent, history{heartbeat: old, found: found}, lastHeard{}},
		"another cluster's heartbeat does not count": {
			"", history{heartbeat: heartbeat{clusterID: "b", renewed: found}, found: found, seen: seen}, lastHeard{}},
	} {
		t.Run(name, func(t *testing.T) {
			if got := hear(new(clusterWith("a", c.reason)), c.history, start, period); got != c.want {
				t.Errorf("got %+v, want %+v", got, c.want)
			}
		})
	}
}

func TestOnlyNewsCostsAReconcile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLiveness(clock.RealClock{}, period)
		l.observe("a", heartbeat{})
		for _, step := range []struct {
			what  string
			after time.Duration
			fault string
			news  bool
		}{
			{"the first heartbeat", time.Second, "", true},
			{"a timely heartbeat", period / 4, "", false},
			{"a fault", period / 4, "down", true},
			{"the same fault", period / 4, "down", false},
			{"a heartbeat after a silence", period / 2, "down", true},
		} {
			time.Sleep(step.after)
			if news := l.observe("a", heartbeat{clusterID: "a", renewed: time.Now(), fault: step.fault}); news != step.news {
				t.Errorf("%s: news is %t", step.what, news)
			}
		}
		before := l.history("a")
		time.Sleep(time.Second)
		l.observe("a", before.heartbeat)
		l.observe("a", heartbeat{})
		if after := l.history("a"); after != before {
			t.Errorf("an unchanged or an emptied Lease changed the history to %+v", after)
		}
	})
}

// watched is a running Liveness, in a synctest bubble.
type watched struct {
	*Liveness
	flips atomic.Int32
}

func watchFleet(t *testing.T, clusters ...v1alpha1.SpokeCluster) *watched {
	w := &watched{Liveness: newLiveness(clock.RealClock{}, period)}
	w.OnChange(func() { w.flips.Add(1) })
	for _, cluster := range clusters {
		w.observe(cluster.Name, heartbeat{})
	}
	go func() {
		_ = w.run(t.Context(), func(context.Context) ([]v1alpha1.SpokeCluster, error) { return clusters, nil })
	}()
	synctest.Wait()
	return w
}

// pass lets time pass, after which the named clusters are heard.
func (w *watched) pass(duration time.Duration, heard ...string) {
	time.Sleep(duration)
	for _, name := range heard {
		w.observe(name, heartbeat{clusterID: name, renewed: time.Now()})
	}
	synctest.Wait()
}

func (w *watched) want(t *testing.T, mostlySilent bool, since time.Time, flips int32) {
	t.Helper()
	if got, gotSince := w.Silence(); got != mostlySilent || !gotSince.Equal(since) || w.flips.Load() != flips {
		t.Errorf("got %t since %s after %d flips, want %t since %s after %d", got, gotSince, w.flips.Load(), mostlySilent, since, flips)
	}
}

func TestClustersThatFallSilentTogetherAllCountBeforeTheFirstIsUnknown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const ready = v1alpha1.ReasonHeartbeat
		start := time.Now()
		w := watchFleet(t, clusterWith("a", ready), clusterWith("b", ready), clusterWith("c", ready))
		w.pass(time.Second, "a", "c")
		w.pass(9*time.Second, "b", "c")
		w.pass(15*time.Second, "c")
		w.want(t, false, start, 0)

		// a has been silent for 29 s, and b for 20 s.
		w.pass(5 * time.Second)
		w.want(t, true, start, 1)

		w.pass(5*time.Second, "b")
		w.want(t, false, time.Now(), 2)
	})
}

func TestWhoCountsAsSilent(t *testing.T) {
	const ready, silent, down = v1alpha1.ReasonHeartbeat, v1alpha1.ReasonSilent, v1alpha1.ReasonAPIServerDown
	for name, c := range map[string]struct {
		reasons []string
		want    bool
	}{
		"an empty fleet is not silent":           {nil, false},
		"half is not most":                       {[]string{ready, silent}, false},
		"a restart does not forget a silence":    {[]string{ready, silent, silent}, true},
		"those never heard are not silent":       {[]string{ready, "", v1alpha1.ReasonAwaitingAgent}, false},
		"those never heard do not dilute either": {[]string{silent, "", v1alpha1.ReasonDuplicate}, true},
		"an agent that reports a fault is heard": {[]string{silent, down, down}, false},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var clusters []v1alpha1.SpokeCluster
				for i, reason := range c.reasons {
					clusters = append(clusters, clusterWith(string(rune('a'+i)), reason))
				}
				if got, _ := watchFleet(t, clusters...).Silence(); got != c.want {
					t.Errorf("mostlySilent is %t", got)
				}
			})
		})
	}
}
