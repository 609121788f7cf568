package rollout_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/decide/rollout"
)

var revisions = rapid.SampledFrom([]string{"v1", "v2", "v3", "v4"})

func randomSpec(t *rapid.T) *v1alpha1.Rollout {
	if rapid.IntRange(0, 9).Draw(t, "spec") == 9 {
		return nil
	}
	spec := staged()
	if rapid.Bool().Draw(t, "pauseOnFailure") {
		spec = pausing(spec)
	}
	for i := range rapid.IntRange(1, 3).Draw(t, "stages") {
		stage := v1alpha1.Stage{Name: fmt.Sprint("s", i), RequireApproval: rapid.Bool().Draw(t, "gate")}
		if limit := rapid.Int32Range(0, 2).Draw(t, "maxConcurrent"); limit > 0 {
			stage.MaxConcurrent = &limit
		}
		if rapid.Bool().Draw(t, "soak") {
			stage.Soak = &metav1.Duration{Duration: 20 * time.Second}
		}
		spec.Stages = append(spec.Stages, stage)
	}
	return spec
}

// A game is a fleet to which anything may happen, under the eye of a referee.
type game struct {
	*fleet

	referee *referee
	serial  int
}

func (g *game) fresh() int {
	g.serial++
	return g.serial
}

func (g *game) anySpoke(t *rapid.T) *spoke {
	if len(g.spokes) == 0 {
		t.Skip("no cluster")
	}
	return g.spokes[rapid.IntRange(0, len(g.spokes)-1).Draw(t, "cluster")]
}

func (g *game) anyStage(t *rapid.T) int {
	return rapid.IntRange(0, len(g.referee.stages())-1).Draw(t, "stage")
}

// turn runs a pass that writes to the chosen spokes only, and reports whether any had a write due.
func (g *game) turn(chosen func() bool) (moved bool) {
	if g.referee.revision != g.in.Revision {
		g.referee.startOver()
	}
	g.decide()
	g.referee.observe()
	for _, s := range g.spokes {
		if _, ok := g.step.Targets[s.Name]; !ok && s.Revision != "" {
			g.t.Fatalf("%s runs %s, but has no target", s.Name, s.Revision)
		}
		if !g.due(s) {
			continue
		}
		moved = true
		if chosen() {
			g.referee.judge(s, g.step.Targets[s.Name])
			g.write(s)
		}
		g.referee.owed[s] = g.due(s)
	}
	return moved
}

func always() bool { return true }

func (g *game) recover(s *spoke) {
	if s.Revision != "" {
		g.setHealth(s, rollout.Healthy, "")
		delete(g.referee.updating, s)
	}
}

func (g *game) recoverAll() {
	for _, s := range g.spokes {
		if !s.silent {
			g.recover(s)
		}
	}
}

func (g *game) approveStage(i int) {
	g.in.Annotations[v1alpha1.AnnotationApproved] += fmt.Sprintf(",%s/s%d/%d", g.in.Revision, i, g.fresh())
	g.referee.approved[i] = true
}

func (g *game) resumeRollout() {
	if problem := g.step.Problem; problem != nil && problem.Reason != "RolloutFailed" {
		g.referee.startOver()
	}
	g.requestResume()
}

func (g *game) events() map[string]func(*rapid.T) {
	progress := func(*rapid.T) { g.recoverAll() }
	return map[string]func(*rapid.T){
		"": func(t *rapid.T) {
			if rapid.IntRange(0, 3).Draw(t, "crash") < 3 {
				g.turn(always)
			} else {
				g.turn(func() bool { return rapid.Bool().Draw(t, "written") })
			}
		},
		"progress": progress, "more progress": progress, "yet more progress": progress,
		"heal":    func(t *rapid.T) { g.recover(g.anySpoke(t)) },
		"edit":    func(t *rapid.T) { g.in.Revision = revisions.Draw(t, "revision") },
		"approve": func(t *rapid.T) { g.approveStage(g.anyStage(t)) },
		"pause":   func(*rapid.T) { g.in.Annotations[v1alpha1.AnnotationPaused] = "true" },
		"resume":  func(*rapid.T) { g.resumeRollout() },
		"join":    func(t *rapid.T) { g.join(fmt.Sprint("c", g.fresh()), g.anyStage(t)) },
		"relabel": func(t *rapid.T) { g.anySpoke(t).Stage = g.anyStage(t) },
		"outage":  func(t *rapid.T) { s := g.anySpoke(t); g.setSilent(s, !s.silent) },
		"leave":   func(t *rapid.T) { s := g.anySpoke(t); s.Leaving = !s.Leaving && s.Revision != "" },
		"left":    func(*rapid.T) { g.spokes = slices.DeleteFunc(g.spokes, func(s *spoke) bool { return s.Leaving }) },
		"wait": func(t *rapid.T) {
			g.in.Now = g.in.Now.Add(time.Duration(rapid.IntRange(1, 450).Draw(t, "tenths")) * 100 * time.Millisecond)
		},
		"fault": func(t *rapid.T) {
			health := rapid.SampledFrom([]rollout.Health{rollout.Progressing, rollout.Degraded, rollout.Failed})
			g.setHealth(g.anySpoke(t), health.Draw(t, "health"), "broken")
		},
		"undo": func(t *rapid.T) {
			if to := revisions.Draw(t, "to"); to != g.in.Revision {
				g.in.Annotations[v1alpha1.AnnotationUndo] = fmt.Sprintf("%s/%s/%d", g.in.Revision, to, g.fresh())
				g.referee.undoneTo = to
			}
		},
		"restart": func(*rapid.T) {
			for _, s := range g.spokes {
				s.Since = g.in.Now
			}
		},
	}
}

// rest runs passes until nothing is due, and checks that time then changes nothing.
func (g *game) rest(between func()) {
	for range 200 {
		between()
		if g.turn(always) {
			continue
		}
		if !g.step.RecheckAt.IsZero() {
			g.in.Now = g.step.RecheckAt
			continue
		}
		settled := g.step
		g.in.Now = g.in.Now.Add(24 * time.Hour)
		g.turn(always)
		if diff := cmp.Diff(settled, g.step); diff != "" {
			g.t.Fatalf("a settled rollout changed with time:\n%s", diff)
		}
		return
	}
	g.t.Fatalf("the rollout does not come to rest: %+v", g.step)
}

// mend removes every obstacle, after which the spec's revision must reach every cluster.
func (g *game) mend() {
	g.join("last", 0)
	for _, s := range g.spokes {
		g.setSilent(s, false)
	}
	g.recoverAll()
	g.resumeRollout()
	for i := range g.referee.stages() {
		g.approveStage(i)
	}
	g.rest(g.recoverAll)
	g.completes(g.in.Revision)
	for _, s := range g.spokes {
		if !s.Leaving && s.Revision != g.in.Revision {
			g.t.Fatalf("%s is left on %s", s.Name, s.Revision)
		}
	}
}

// A failure prints the seed that repeats it.
func TestNoSequenceOfEventsBreaksTheRules(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := &game{fleet: newFleet(t, randomSpec(t))}
		g.in.Revision = "v1"
		g.referee = newReferee(g.fleet)
		for range rapid.IntRange(0, 7).Draw(t, "clusters") {
			g.join(fmt.Sprint("c", g.fresh()), g.anyStage(t))
		}
		if rapid.Bool().Draw(t, "settled") {
			g.settledOn("v1")
			g.referee.proven["v1"] = true
			g.in.Revision = "v2"
		}
		t.Repeat(g.events())
		g.rest(func() {})
		g.mend()
	})
}
