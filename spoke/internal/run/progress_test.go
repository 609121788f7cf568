package run

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
)

var epoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func runOf(steps ...assignment.Step) *assignment.Run {
	return &assignment.Run{Steps: steps, Timeout: metav1.Duration{Duration: 24 * time.Hour}}
}

// restarted returns the graph that a new agent would make of this one's ledger, some time later.
func restarted(t *testing.T, g *graph, later time.Duration) *graph {
	t.Helper()
	var stored assignment.RunNotes
	encoded, err := json.Marshal(g.RunNotes)
	if err != nil || json.Unmarshal(encoded, &stored) != nil {
		t.Fatalf("the ledger does not read back: %v", err)
	}
	return newGraph(g.spec, stored, g.now.Add(later))
}

func randomRun(r *rand.Rand) *assignment.Run {
	spec, first := runOf(), 1+r.IntN(8)
	for i := range first + r.IntN(3) {
		s := assignment.Step{Name: fmt.Sprint("s", i), Finally: i >= first, Retries: r.Int32N(3), Optional: r.IntN(4) == 0}
		s.Backoff.Duration, s.Timeout.Duration = 2*time.Second, time.Duration(r.IntN(2))*5*time.Second
		for _, earlier := range spec.Steps {
			if earlier.Finally == s.Finally && r.IntN(3) == 0 {
				s.DependsOn = append(s.DependsOn, earlier.Name)
			}
		}
		spec.Steps = append(spec.Steps, s)
	}
	r.Shuffle(first, func(a, b int) { spec.Steps[a], spec.Steps[b] = spec.Steps[b], spec.Steps[a] })
	return spec
}

// wrongStart says why a step's attempt should not have started, if it should not.
func wrongStart(g *graph, s *step, succeeded map[string]bool) string {
	switch {
	case succeeded[s.Name]:
		return "it has succeeded"
	case s.Attempts > s.spec.Retries+1:
		return "it has no retry left"
	case s.spec.Finally && !g.over(false):
		return "the others have not ended"
	case !s.spec.Finally && (g.End != nil || g.spec.Cancel || g.spec.Suspend):
		return "the run is not to go on"
	}
	for _, name := range s.spec.DependsOn {
		if before := g.byName[name]; !before.Phase.Ended() || !succeeded[name] && !before.spec.Optional && !s.spec.Finally {
			return name + " has not succeeded"
		}
	}
	return ""
}

func TestRandomGraphsEndInOrderWhateverFailsOrRestarts(t *testing.T) {
	for seed := range uint64(2000) {
		r := rand.New(rand.NewPCG(seed, 0))
		g, succeeded := newGraph(randomRun(r), assignment.RunNotes{}, epoch), map[string]bool{}
		for round := 0; !g.phase().Ended(); round++ {
			if round > 1000 {
				t.Fatalf("seed %d: the run does not end", seed)
			}
			g.spec.Cancel, g.spec.Suspend = g.spec.Cancel || r.IntN(60) == 0, r.IntN(5) == 0
			g = restarted(t, g, time.Second)
			g.advance()
			for _, s := range g.steps {
				if s.Attempt != nil && s.Attempt.Since.Equal(g.now) && wrongStart(g, s, succeeded) != "" {
					t.Fatalf("seed %d: %s started, although %s", seed, s.Name, wrongStart(g, s, succeeded))
				}
			}
			for _, s := range g.steps {
				switch dice := r.IntN(8); {
				case s.Attempt == nil || dice > 3:
				case s.Attempt.Stop != nil:
					g.conclude(s, s.Attempt.Stop)
				case dice == 0:
					g.conclude(s, exited(1, "", 1))
				default:
					g.conclude(s, exited(0, "", 1))
					succeeded[s.Name] = true
				}
			}
		}
		whole := !slices.ContainsFunc(g.steps, func(s *step) bool { return !succeeded[s.Name] && !s.spec.Optional })
		unclean := slices.ContainsFunc(g.steps, func(s *step) bool { return s.spec.Finally && s.Attempts == 0 })
		if won := g.phase() == v1alpha1.RunSucceeded; unclean || won && !whole || !won && whole && !g.spec.Cancel {
			t.Fatalf("seed %d: ended as %s, with %v succeeded; a finally step was left out: %t", seed, g.phase(), succeeded, unclean)
		}
	}
}

func TestRetriesWaitTwiceAsLongEachUpToALimit(t *testing.T) {
	g := newGraph(runOf(assignment.Step{Name: "a", Retries: 4, Backoff: metav1.Duration{Duration: 2 * time.Minute}}), assignment.RunNotes{}, epoch)
	var waits []time.Duration
	for g.advance(); !g.conclude(g.steps[0], failure("no")); g.advance() {
		g.advance()
		waits = append(waits, g.recheckAt.Sub(g.now))
		g = restarted(t, g, g.recheckAt.Sub(g.now))
	}
	if want := []time.Duration{2 * time.Minute, 4 * time.Minute, 8 * time.Minute, 10 * time.Minute}; !slices.Equal(want, waits) || g.End.Message != "step a: no (attempt 5)" {
		t.Errorf("got the waits %v and %+v", waits, g.End)
	}
}

func TestAStepThatSucceededElsewhereIsNotRunAndPassesItsOutputsOn(t *testing.T) {
	spec := runOf(assignment.Step{Name: "a"}, assignment.Step{Name: "b", DependsOn: []string{"a"}, Inputs: []v1alpha1.Input{{Env: "X", Step: "a", Output: "x"}}})
	spec.Done = []v1alpha1.StepStatus{{Name: "a", Phase: v1alpha1.StepSucceeded, Outputs: map[string]string{"x": "1"}}}
	g := newGraph(spec, assignment.RunNotes{}, epoch)
	g.advance()
	variables, lack := g.environment(g.steps[1])
	if g.steps[0].Attempt != nil || g.steps[1].Attempt == nil || lack != nil || !slices.Equal(variables, []v1alpha1.Variable{{Name: "X", Value: "1"}}) {
		t.Errorf("got %+v and %+v, with %v, %v", g.steps[0], g.steps[1], variables, lack)
	}
}
