package placement_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/placement"
)

func failing(spec v1alpha1.Placement, failover v1alpha1.Failover) v1alpha1.Placement {
	spec.Failover = &failover
	return spec
}

func withPVCs(w *world) { w.data = func(string) bool { return true } }

func pvcsOn(only string) func(*world) {
	return func(w *world) { w.data = func(cluster string) bool { return cluster == only } }
}

func TestEachClusterStaysOrMovesByItsOwnData(t *testing.T) {
	two := inMode(duplicate, 2)
	play(t, []scenario{
		{reason: "the cluster with data is not drained", spec: two, before: pvcsOn("a"), then: func(w *world) { w.drain("a") }, want: "a=6 b=6"},
		{reason: "nor failed over", spec: two, before: pvcsOn("a"), then: func(w *world) { w.fail("a") }, want: "a=6 b=6"},
		{reason: "another is drained", spec: two, before: pvcsOn("a"), then: func(w *world) { w.drain("b") }, during: "a=6 b=6>0 c=6", want: "a=6 c=6"},
		{reason: "and failed over", spec: inMode(divide, 0), before: pvcsOn("a"), then: func(w *world) { w.fail("b") },
			during: "a=3 b=2>0 c=3", want: "a=3 c=3"},
		{reason: "a smaller count keeps the cluster with data", spec: two, before: pvcsOn("b"), then: func(w *world) { w.request.Placement.Count = new(int32(1)) },
			want: "b=6"},
		{reason: "a stand-in with data does not give its place back", spec: inMode(duplicate, 1), before: pvcsOn("b"), want: "b=6", then: func(w *world) {
			w.fail("a")
			w.settle()
			w.recover("a")
		}},
	})
}

func TestAClusterWithCallersKeepsAllItsReplicasUntilTheyAreWithdrawn(t *testing.T) {
	w := newWorld(t, inMode(divide, 0), divisible("web", 6))
	w.called = true
	w.join("a", 100)
	b := w.join("b", 100)
	w.settle()
	w.drain("a")
	b.quota = new(int32(5))
	for _, want := range []struct {
		reason, layout string
		withdrawing    bool
		then           func()
	}{
		{"the replacements start", "a=3>0 b=6", false, func() { w.run(b) }},
		{"some are ready", "a=3>0 b=6", false, func() { b.quota = nil; w.run(b) }},
		{"all are ready", "a=3>0 b=6", true, func() { w.run(w.spoke("a")) }},
		{"the callers have gone", "b=6", false, func() {}},
	} {
		w.step()
		if got := w.last.Shares["a"].Withdrawing; w.layout() != want.layout || got != want.withdrawing {
			t.Fatalf("%s: got %s and withdrawing %t", want.reason, w.layout(), got)
		}
		want.then()
	}
}

func TestADrainTakesAddOnsOnlyWhenAskedAndLast(t *testing.T) {
	addOn := func(w *world) { w.request.ClusterScoped = true }
	drainAll := func(busy bool) func(*world) {
		return func(w *world) {
			w.drain("a")
			w.spoke("a").Spec.Taints[0].Value = v1alpha1.DrainAll
			w.request.Busy = func(string) bool { return busy }
		}
	}
	everywhere := inMode(duplicate, 0)
	play(t, []scenario{
		{reason: "a plain drain leaves them", spec: everywhere, before: addOn, then: func(w *world) { w.drain("a") }, want: "a=6 b=6 c=6"},
		{reason: "but not one with a count", spec: inMode(duplicate, 1), before: addOn, then: func(w *world) { w.drain("a") }, during: "a=6>0 b=6", want: "b=6"},
		{reason: "nor one that is divided", spec: inMode(divide, 0), before: addOn, then: func(w *world) { w.drain("a") }, during: "a=2>0 b=3 c=3", want: "b=3 c=3"},
		{reason: "another taint evicts them", spec: everywhere, before: addOn, then: func(w *world) { w.taint("a", "gone", "NoExecute") }, want: "b=6 c=6"},
		{reason: "they wait for other work", spec: everywhere, before: addOn, then: drainAll(true), want: "a=6 b=6 c=6"},
		{reason: "and then go, data or not", spec: everywhere, before: func(w *world) { addOn(w); withPVCs(w) }, then: drainAll(false), want: "b=6 c=6"},
	})
}

func TestDrainMakesBeforeItBreaks(t *testing.T) {
	drain := func(w *world) { w.drain("a") }
	one := inMode(duplicate, 1)
	play(t, []scenario{
		{reason: "divided replicas wait", spec: inMode(divide, 0), then: drain, during: "a=2>0 b=3 c=3", want: "b=3 c=3"},
		{reason: "and keep what they depend on", spec: inMode(divide, 0), units: []assignment.Unit{divisible("web", 6, "cache"), perCluster("cache", 1)},
			then: drain, during: "a=2>0,1>0 b=3,1 c=3,1", want: "b=3,1 c=3,1"},
		{reason: "a counted copy waits", spec: one, then: drain, during: "a=6>0 b=6", want: "b=6"},
		{reason: "one without units too", spec: one, units: []assignment.Unit{}, then: drain, during: "a b", want: "b"},
		{reason: "a copy goes if the live others are healthy", spec: inMode(duplicate, 0), want: "b=6 c=6", then: func(w *world) {
			w.setReady("c", false)
			w.drain("a")
		}},
		{reason: "and waits if one is not", spec: inMode(duplicate, 0), before: func(w *world) { w.resize(20, 1) }, then: drain, want: "a=6>0 b=6 c=6"},
		{reason: "the only copy stays", spec: inMode(duplicate, 0), before: func(w *world) { w.match("a") }, then: drain,
			want: "a=6", stall: placement.ReasonNoDestination},
		{reason: "what has no room elsewhere stays", spec: inMode(byCapacity, 0), before: func(w *world) { w.resize(20, 4, 0) }, then: drain,
			during: "a=6>2 b=4", want: "a=2 b=4", stall: placement.ReasonNoDestination},
		{reason: "failover Never is still drained", spec: failing(one, v1alpha1.Failover{Mode: v1alpha1.FailoverNever}), then: drain,
			during: "a=6>0 b=6", want: "b=6"},
		{reason: "PVCs are not drained", spec: one, before: withPVCs, then: drain, want: "a=6"},
		{reason: "nor rebalanced", spec: inMode(divide, 0), before: withPVCs, then: func(w *world) { w.join("d", 20) }, want: "a=2 b=2 c=2"},
		{reason: "unless failover is Always", spec: failing(one, v1alpha1.Failover{Mode: v1alpha1.FailoverAlways}), before: withPVCs, then: drain,
			during: "a=6>0 b=6", want: "b=6"},
		{reason: "but an edit of the match moves them", spec: one, before: withPVCs, then: func(w *world) { w.match("c") },
			during: "a=6>0 c=6", want: "c=6"},
	})
}

func TestReplicasAreReleasedStepByStep(t *testing.T) {
	w := threeClusters(t, inMode(divide, 0), divisible("web", 6))
	w.settle()
	w.drain("a")
	w.step()
	w.run(w.spoke("b"))
	w.step()
	w.expect("a=1>0 b=3 c=3")
}

func TestAHalfStoredMoveIsNoScaleDown(t *testing.T) {
	w := newWorld(t, inMode(divide, 0), divisible("web", 6))
	w.join("a", 20)
	w.settle()
	w.join("b", 20)
	w.store(w.decide(), []string{"b"})
	w.step()
	w.expect("a=6>3 b=3")
}

func TestAReportOfAnEarlierShareReleasesNothing(t *testing.T) {
	w := threeClusters(t, inMode(divide, 0), divisible("web", 9))
	w.settle()
	w.scale(3)
	w.step()
	w.drain("a")
	w.step()
	w.expect("a=1>0 b=2 c=1")
}

func TestFailoverAndFailback(t *testing.T) {
	fail := func(w *world) { w.fail("a") }
	failAndRecover := func(w *world) {
		w.fail("a")
		w.settle()
		w.recover("a")
	}
	even, one, never := inMode(divide, 0), inMode(duplicate, 1), v1alpha1.Failover{Failback: v1alpha1.FailbackNever}
	play(t, []scenario{
		{reason: "a share fails over", spec: even, then: fail, during: "a=2>0 b=3 c=3", want: "b=3 c=3"},
		{reason: "a cluster that cannot schedule what came back is not tried again", spec: inMode(byCapacity, 0), then: func(w *world) {
			failAndRecover(w)
			w.resize(2)
			w.spoke("a").refuses = true
		}, during: "a=2 b=6>4", want: "b=6"},
		{reason: "a share that is stranded just after a restart is decided once", spec: even, before: func(w *world) { w.resize(20, 3, 2) }, then: func(w *world) {
			w.fail("a")
			w.fleet.WatchedSince, w.request.Placement = w.request.Now, inMode(divide, 2)
		}, want: "a=2>1 b=3 c=2", stall: placement.ReasonNoDestination},
		{reason: "a counted copy fails over", spec: one, then: fail, during: "a=6>0 b=6", want: "b=6"},
		{reason: "a copy on every cluster has nowhere to go", spec: inMode(duplicate, 0), then: fail, want: "a=6 b=6 c=6"},
		{reason: "not with mode Never", spec: failing(one, v1alpha1.Failover{Mode: v1alpha1.FailoverNever}), then: fail, want: "a=6"},
		{reason: "not with PVCs", spec: even, before: withPVCs, then: fail, want: "a=2 b=2 c=2"},
		{reason: "not while most are silent", spec: even, before: func(w *world) { w.fleet.MostlySilent = true }, then: fail, want: "a=2 b=2 c=2"},
		{reason: "not for silence that the hub did not watch", spec: even, want: "a=2 b=2 c=2", then: func(w *world) {
			w.fail("a")
			w.fleet.WatchedSince = w.request.Now
		}},
		{reason: "a restart of the hub does not undo it", spec: even, during: "a=2>0 b=3 c=3", want: "b=3 c=3", then: func(w *world) {
			w.fail("a")
			w.step()
			w.fleet.WatchedSince = w.request.Now
		}},
		{reason: "a share returns", spec: even, then: failAndRecover, during: "a=2 b=3>2 c=3>2", want: "a=2 b=2 c=2"},
		{reason: "a counted copy returns", spec: one, then: failAndRecover, during: "a=6 b=6>0", want: "a=6"},
		{reason: "even from the stand-in's stand-in", spec: one, during: "a=6 c=6>0", want: "a=6", then: func(w *world) {
			w.fail("a")
			w.settle()
			w.fail("b")
			w.settle()
			w.recover("a")
		}},
		{reason: "a share by capacity returns", spec: inMode(byCapacity, 0), before: func(w *world) { w.resize(3, 1) }, then: failAndRecover,
			during: "a=3 b=1 c=5>2", want: "a=3 b=1 c=2"},
		{reason: "and waits for room if it must", spec: inMode(byCapacity, 0), during: "a=6 b=6>0", want: "a=6", then: func(w *world) {
			w.resize(0)
			failAndRecover(w)
			w.settle()
			w.expect("b=6")
			w.resize(20)
		}},
		{reason: "failback Never leaves a share", spec: failing(even, never), then: failAndRecover, want: "b=3 c=3"},
		{reason: "failback Never leaves a copy", spec: failing(one, never), then: failAndRecover, want: "b=6"},
		{reason: "failback Never leaves a share by capacity", spec: failing(inMode(byCapacity, 0), never), then: failAndRecover, want: "b=6"},
	})
}

// expectAt checks that the layout holds until a deadline that the decision names, and then changes.
func (w *world) expectAt(after time.Duration, until, then string) {
	w.t.Helper()
	deadline := w.request.Now.Add(after)
	w.wait(after - time.Nanosecond)
	w.settle()
	if w.expect(until); !w.last.RecheckAt.Equal(deadline) {
		w.t.Fatalf("RecheckAt is %v, want %v", w.last.RecheckAt, deadline)
	}
	w.wait(time.Nanosecond)
	w.settle()
	if w.expect(then); !w.last.RecheckAt.IsZero() {
		w.t.Fatalf("RecheckAt is %v with nothing to wait for", w.last.RecheckAt)
	}
}

func TestFailoverAndFailbackKeepTheirTimes(t *testing.T) {
	spec := failing(inMode(divide, 0), v1alpha1.Failover{After: &metav1.Duration{Duration: 30 * time.Second}})
	w := threeClusters(t, spec, divisible("web", 6))
	w.settle()
	w.setReady("a", false)
	w.wait(29 * time.Second)
	w.settle()
	w.setReady("a", true) // in time, so the next outage counts from its own start
	w.settle()
	w.setReady("a", false)
	w.expectAt(30*time.Second, "a=2 b=2 c=2", "b=3 c=3")
	w.setReady("a", true)
	w.expectAt(time.Minute, "b=3 c=3", "a=2 b=2 c=2")
}

func TestTolerationSecondsCountFromTheHubsStamp(t *testing.T) {
	spec := inMode(duplicate, 1)
	spec.Tolerations = []v1alpha1.Toleration{{Key: "x", Effect: corev1.TaintEffectNoExecute, TolerationSeconds: new(int64(300))}}
	w := threeClusters(t, spec, divisible("web", 6))
	w.settle()
	taint := v1alpha1.Taint{Key: "x", Effect: corev1.TaintEffectNoExecute}
	w.spoke("a").Spec.Taints = []v1alpha1.Taint{taint}
	w.wait(time.Hour)
	w.settle()
	w.expect("a=6")
	taint.TimeAdded = &metav1.Time{Time: w.request.Now}
	w.spoke("a").Status.Taints = []v1alpha1.Taint{taint}
	w.expectAt(5*time.Minute, "a=6", "b=6")
}

func TestARestartOfTheHubRewritesNoShareThatIsStrandedOnASilentCluster(t *testing.T) {
	w := threeClusters(t, inMode(duplicate, 3), divisible("web", 6))
	w.settle()
	w.fail("a")
	w.settle()
	if !w.last.Shares["a"].Stranded {
		t.Fatalf("the share is not stranded: %+v", w.last.Shares["a"])
	}
	w.fleet.WatchedSince = w.request.Now
	if w.step() {
		t.Errorf("the restart has changed the shares to %+v", w.last.Shares)
	}
}

func TestAnOrphanStaysOnItsClusterThoughItsOwnPodsFillThat(t *testing.T) {
	for _, spec := range []v1alpha1.Placement{inMode(duplicate, 1), inMode(divide, 1), inMode(byCapacity, 0)} {
		w := threeClusters(t, spec, divisible("web", 6))
		w.resize(20, 1, 20)
		w.request.Key = "App/shop/web"
		w.spoke("b").Status.Orphans = []v1alpha1.Orphan{{Kind: "App", Namespace: "shop", Name: "web"}}
		if shares := w.decide().Shares; len(shares) != 1 || unitOf(shares["b"], "web").Replicas != 6 {
			t.Errorf("%s: want all replicas on b, got %+v", spec.ReplicaMode, shares)
		}
	}
}

func TestNoReplicaMovesWhileClustersStrikeAnOrphanOffOneByOne(t *testing.T) {
	for _, order := range [][]string{{"a", "b", "c"}, {"c", "b", "a"}} {
		w := threeClusters(t, inMode(divide, 0), divisible("web", 4))
		w.request.Key = "App/shop/web"
		for _, name := range order {
			w.spoke(name).Status.Orphans = []v1alpha1.Orphan{{Kind: "App", Namespace: "shop", Name: "web"}}
		}
		w.settle()
		for _, name := range order {
			w.spoke(name).Status.Orphans = nil
			if w.step() {
				t.Errorf("once %s of %v lists no orphan, the shares are %+v", name, order, w.last.Shares)
			}
		}
	}
}
