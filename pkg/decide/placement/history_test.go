package placement_test

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/placement"
)

// TestPromisesHoldThroughAnyHistory checks every decision in a random sequence of events, and that all ends at rest.
func TestPromisesHoldThroughAnyHistory(t *testing.T) {
	for name, adapt := range map[string]func(*world){
		"an App":      func(*world) {},
		"a bundle":    asBundle,
		"an export":   func(w *world) { w.called = true },
		"a singleton": func(w *world) { w.request.Placement.AtMostOnce, w.request.Placement.Count = true, new(int32(1)) },
	} {
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			spec := drawPlacement(t, duplicate, divide, byCapacity)
			drawCount(t, &spec)
			w := drawWorld(t, spec, drawUnits(t)...)
			adapt(w)
			w.drawHistory(t)
		}))
	}
}

func (w *world) drawHistory(t *rapid.T) {
	switch rapid.IntRange(0, 5).Draw(t, "claims") {
	case 4:
		pvcsOn(w.spokes[0].Name)(w)
	case 5:
		withPVCs(w)
	}
	w.settle()
	for range rapid.IntRange(1, 25).Draw(t, "events") {
		if rapid.IntRange(0, 2).Draw(t, "edit") == 2 {
			w.drawEdit(t)
		} else {
			w.drawIncident(t)
		}
		w.drawProgress(t)
		t.Logf("%s %+v", w.layout(), w.last.Problem)
	}
	w.wait(time.Hour)
	w.outwait()
	w.checkRest(t)
}

func (w *world) drawIncident(t *rapid.T) {
	s := w.spokes[rapid.IntRange(0, len(w.spokes)-1).Draw(t, "cluster")]
	incidents := []string{"outage", "wait", "drain", "join", "cordon", "resize", "refuse", "restart", "autoscale", "boot", "quota", "fence"}
	switch rapid.SampledFrom(incidents).Draw(t, "incident") {
	case "outage":
		w.wait(time.Second)
		w.setReady(s.Name, !s.live())
	case "fence":
		if !s.live() {
			w.fence(s.Name)
		}
	case "wait":
		w.wait(rapid.SampledFrom([]time.Duration{2 * time.Minute, 40 * time.Second}).Draw(t, "period"))
	case "drain":
		if len(s.Spec.Taints) > 0 {
			s.Spec.Taints = nil
		} else {
			w.drain(s.Name)
		}
	case "join":
		if len(w.spokes) < len(names) {
			w.drawCluster(t)
		}
	case "cordon":
		s.Spec.Unschedulable = !s.Spec.Unschedulable
	case "resize":
		s.cpus = rapid.Int32Range(0, 30).Draw(t, "cpus")
		s.measure()
	case "refuse":
		s.refuses = !s.refuses
	case "autoscale":
		w.autoscale(s.Name, rapid.Int32Range(0, 30).Draw(t, "spare"))
	case "boot":
		w.boot(s.Name)
	case "quota":
		s.quota = rapid.Ptr(rapid.Int32Range(0, 6), true).Draw(t, "quota")
	case "restart":
		w.fleet.WatchedSince = w.request.Now
	}
}

func (w *world) drawEdit(t *rapid.T) {
	spec := &w.request.Placement
	switch rapid.SampledFrom([]string{"scale", "match", "weights", "count", "failover"}).Draw(t, "field") {
	case "scale":
		if units := w.request.Demand.Units; len(units) > 0 {
			units[rapid.IntRange(0, len(units)-1).Draw(t, "unit")].Replicas = rapid.Int32Range(0, 12).Draw(t, "replicas")
		}
	case "match":
		spec.Clusters = rapid.SliceOfNDistinct(rapid.SampledFrom(names), 1, 6, rapid.ID).Draw(t, "clusters")
	case "weights":
		if spec.ReplicaMode == divide {
			spec.Weights = drawMatches(t, 0)
		}
	case "count":
		if !spec.AtMostOnce {
			drawCount(t, spec)
		}
	case "failover":
		failovers := []v1alpha1.Failover{{}, {Failback: v1alpha1.FailbackNever}, {Mode: v1alpha1.FailoverNever}, {Mode: v1alpha1.FailoverAlways}}
		spec.Failover = new(rapid.SampledFrom(failovers).Draw(t, "failover"))
	}
}

// drawProgress lets the dispatcher store all or part of a decision, and some spokes act on it.
func (w *world) drawProgress(t *rapid.T) {
	for range rapid.IntRange(1, 3).Draw(t, "rounds") {
		d := w.decide()
		w.checkInputOrder(t, d)
		w.checkBars(t, d)
		w.checkShape(t, d)
		w.checkTogether(t, d)
		w.checkCallers(t, d)
		if w.request.Placement.AtMostOnce {
			w.checkOneCopy(t, d)
		} else {
			w.checkAvailability(t, d)
		}
		if growth, rest := w.changes(d); rapid.IntRange(0, 3).Draw(t, "crash") == 3 {
			writes := slices.Concat(growth, rest)
			w.store(d, writes[:rapid.IntRange(0, len(writes)).Draw(t, "writes")])
		} else {
			w.step()
		}
		for _, s := range w.spokes {
			if !rapid.Bool().Draw(t, "slow") {
				w.run(s)
			}
		}
	}
}

// checkCallers checks that a Ready cluster with callers keeps its share, as long as they have another cluster to go to.
func (w *world) checkCallers(t *rapid.T, d placement.Decision) {
	hasReplicas := len(w.request.Demand.Units) == 0 || slices.ContainsFunc(w.request.Demand.Units, func(u assignment.Unit) bool { return u.Replicas > 0 })
	replaced := slices.ContainsFunc(slices.Collect(maps.Values(d.Shares)), func(share assignment.Share) bool { return share.Chosen() })
	for _, s := range w.spokes {
		if current := w.request.Current[s.Name]; current.Callers != "" && current.Share.Active && s.live() && hasReplicas && replaced && !d.Shares[s.Name].Active {
			t.Fatalf("%s loses its share while it has callers", s.Name)
		}
	}
}

func (w *world) checkInputOrder(t *rapid.T, d placement.Decision) {
	fleet := w.snapshot()
	slices.Reverse(fleet.Clusters)
	explained, verdicts := placement.Explain(fleet, w.request)
	if diff := cmp.Diff(d, explained); diff != "" {
		t.Fatalf("Explain on the reversed fleet differs from Decide:\n%s", diff)
	}
	for i, s := range w.spokes {
		share := d.Shares[s.Name]
		if v := verdicts[i]; v.Cluster != s.Name || v.Reason == "" || v.Chosen != (share.Active && !share.Leaving) {
			t.Fatalf("verdict %+v for %s with %+v", v, s.Name, share)
		}
	}
}

func (w *world) checkBars(t *rapid.T, d placement.Decision) {
	for _, s := range w.spokes {
		was, next := w.request.Current[s.Name].Share, d.Shares[s.Name]
		// A cluster that has a bundle gets the first replica of each of its workloads in any case.
		var first int32
		if w.request.Demand.Together {
			first = 1
		}
		grows := next.Active && !was.Active ||
			slices.ContainsFunc(next.Units, func(u assignment.UnitShare) bool { return u.Replicas > max(unitOf(was, u.Name).Replicas, first) })
		if grows && (!s.live() || s.Spec.Unschedulable || len(s.Spec.Taints) > 0) {
			t.Fatalf("%s is barred, and grows from %+v to %+v", s.Name, was, next)
		}
	}
}

// checkAvailability allows a decision to take ready replicas only from those beyond the demand. A plain scale-down,
// which neither is nor interrupts a move, is exempt: it is immediate.
func (w *world) checkAvailability(t *rapid.T, d placement.Decision) {
	for _, u := range w.request.Demand.Units {
		var before, after, stored int32
		moving := false
		for _, s := range w.spokes {
			current := w.request.Current[s.Name]
			was, next := unitOf(current.Share, u.Name), unitOf(d.Shares[s.Name], u.Name)
			stored += was.Target
			moving = moving || was.Arriving || was.Replicas > was.Target || next.Target > was.Target
			if s.live() {
				ready := min(current.Units[u.Name].Ready, was.Replicas)
				before, after = before+ready, after+min(current.Units[u.Name].Ready, next.Replicas)
			}
		}
		scaleDown := w.divides(u) && stored > u.Replicas && !moving
		if after < min(before, u.Replicas) && !scaleDown {
			t.Fatalf("%s goes from %d to %d ready replicas of %d:\n%+v\n%+v", u.Name, before, after, u.Replicas, w.request.Current, d.Shares)
		}
	}
}

func (w *world) divides(u assignment.Unit) bool {
	return u.Divisible && w.request.Placement.ReplicaMode != duplicate && !w.request.Placement.AtMostOnce
}

func (w *world) checkShape(t *rapid.T, d placement.Decision) {
	for _, u := range w.request.Demand.Units {
		sum := targets(d, u.Name)
		if w.divides(u) && sum > u.Replicas || sum < u.Replicas && d.Problem == nil && d.Handover == "" {
			t.Fatalf("the targets of %s sum to %d of %d, with problem %+v: %+v", u.Name, sum, u.Replicas, d.Problem, d.Shares)
		}
	}
	for name, share := range d.Shares {
		if share.Active && len(share.Units) != len(w.request.Demand.Units) || share.Leaving && (!share.Active || share.Note == "") ||
			slices.ContainsFunc(share.Units, func(u assignment.UnitShare) bool { return u.Target < 0 || u.Replicas < u.Target }) {
			t.Fatalf("%s has the malformed share %+v", name, share)
		}
	}
	active := func(share assignment.Share) bool { return share.Active }
	ran := slices.ContainsFunc(w.spokes, func(s *spoke) bool { return active(w.request.Current[s.Name].Share) })
	if ran && d.Handover == "" && !slices.ContainsFunc(w.spokes, func(s *spoke) bool { return active(d.Shares[s.Name]) }) {
		t.Fatalf("every share is removed: %+v", w.request.Current)
	}
}

// checkRest requires that a move has ended, unless something is wrong that explains why not.
func (w *world) checkRest(t *rapid.T) {
	if !w.last.RecheckAt.IsZero() {
		t.Fatalf("still waits for %v", w.last.RecheckAt)
	}
	if w.last.Handover != "" && w.last.Problem == nil {
		t.Fatalf("never ends: %s", w.last.Handover)
	}
	healthy := !slices.ContainsFunc(w.spokes, func(s *spoke) bool {
		current := w.request.Current[s.Name]
		return current.Share.Active && !current.Share.Leaving && (!s.live() || !current.Ready || s.Spec.Unschedulable || len(s.Spec.Taints) > 0)
	})
	for name, share := range w.last.Shares {
		if share.Leaving && healthy && w.last.Problem == nil {
			t.Fatalf("%s never finishes leaving: %s", name, w.layout())
		}
	}
}
