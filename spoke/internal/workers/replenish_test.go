package workers

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
)

var now = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// workersIn makes one worker of each description, which is its name: a state, and any of old, young, hung and third.
func workersIn(descriptions ...string) (all []*worker) {
	for _, description := range descriptions {
		has := func(word string) bool { return strings.Contains(description, word) }
		w := &worker{ObjectMeta: metav1.ObjectMeta{
			Name: description, CreationTimestamp: metav1.NewTime(now.Add(-10 * time.Second)), Annotations: map[string]string{v1alpha1.AnnotationHash: "new"},
		}, ended: has("failed"), wasReady: has("lapsed") || has("idle")}
		for word, edit := range map[string]func(){
			"idle":    func() { w.readySince = now.Add(-5 * time.Second) },
			"claimed": func() { w.claim.attempt = "taken" },
			"going":   func() { w.DeletionTimestamp = &metav1.Time{Time: now} },
			"stuck":   func() { w.DeletionTimestamp = &metav1.Time{Time: now.Add(-time.Hour)} },
			"old":     func() { w.Annotations[v1alpha1.AnnotationHash] = "old" },
			"young":   func() { w.CreationTimestamp.Time = now },
			"hung":    func() { w.scheduled, w.CreationTimestamp.Time = true, now.Add(-startPatience) },
			"third":   func() { w.Annotations[assignment.AnnotationFailures] = "2" },
		} {
			if has(word) {
				edit()
			}
		}
		all = append(all, w)
	}
	return all
}

func TestAPoolPausesAfterAClaimOnlyWhileItHasAWorkerToSpare(t *testing.T) {
	for waiting, want := range []int{0, 2} {
		d := demand{template: "new", minIdle: 2, maxWorkers: 9, waiting: waiting, refillAt: now.Add(time.Second)}
		if p := replenish(d, workersIn("idle", "claimed"), now); len(p.create) != want || p.recheckAt.Equal(d.refillAt) != (want == 0) {
			t.Errorf("with %d waiting, want %d created, got %+v", waiting, want, p)
		}
	}
}

func TestAPoolTakesOneSafeStepTowardsItsDemand(t *testing.T) {
	for name, c := range map[string]struct {
		minIdle, maxWorkers, waiting int
		workers                      []string
		want                         string
	}{
		"it starts empty":                     {2, 5, 0, nil, "create [0 0], retire []"},
		"it is settled":                       {1, 5, 0, []string{"idle", "claimed"}, "create [], retire []"},
		"a queue makes it grow to its bound":  {1, 3, 9, []string{"claimed"}, "create [0 0], retire []"},
		"a surplus goes, the starting first":  {1, 5, 0, []string{"starting", "idle"}, "create [], retire [starting]"},
		"a lower bound spares the claimed":    {1, 1, 0, []string{"claimed 1", "claimed 2", "idle"}, "create [], retire [idle]"},
		"one that is going takes a place":     {1, 1, 0, []string{"going"}, "create [], retire []"},
		"but not for ever":                    {1, 1, 0, []string{"stuck"}, "create [0], retire []"},
		"an update makes before it breaks":    {1, 5, 0, []string{"old idle", "old claimed"}, "create [0], retire []"},
		"and breaks once it has made":         {1, 5, 0, []string{"old idle", "idle"}, "create [], retire [old idle]"},
		"a full pool updates one at a time":   {2, 2, 0, []string{"old idle 1", "old idle 2"}, "create [], retire [old idle 2]"},
		"and waits for that one":              {2, 2, 0, []string{"old idle", "starting"}, "create [], retire []"},
		"a young failure holds its place":     {1, 5, 0, []string{"young failed"}, "create [], retire []"},
		"and is replaced after its backoff":   {1, 1, 0, []string{"failed"}, "create [1], retire [failed]"},
		"which is longer for each next one":   {1, 5, 0, []string{"third failed"}, "create [], retire []"},
		"a new template does not wait for it": {1, 5, 0, []string{"old third failed"}, "create [0], retire [old third failed]"},
		"one that turned unready is replaced": {1, 5, 0, []string{"lapsed"}, "create [1], retire [lapsed]"},
		"so is one that never starts":         {1, 5, 0, []string{"hung"}, "create [1], retire [hung]"},
		"a claimed failure is not the pool's": {0, 5, 0, []string{"claimed failed"}, "create [], retire []"},
	} {
		p := replenish(demand{template: "new", minIdle: c.minIdle, maxWorkers: c.maxWorkers, waiting: c.waiting}, workersIn(c.workers...), now)
		var attempts []int
		var retired []string
		for _, r := range p.create {
			attempts = append(attempts, r.Failures)
		}
		for _, w := range p.retire {
			retired = append(retired, w.Name)
		}
		if got := fmt.Sprintf("create %v, retire %v", attempts, retired); got != c.want {
			t.Errorf("%s: want %s, got %s", name, c.want, got)
		}
	}
}

func TestAFullPoolRemembersItsBackoffUntilThereIsRoom(t *testing.T) {
	d := demand{template: "new", minIdle: 1, maxWorkers: 1}
	for _, state := range []string{"lapsed", "going"} {
		d.owed = replenish(d, workersIn(state), now).deferred
	}
	if created := replenish(d, nil, now).create; len(created) != 1 || created[0].Failures != 1 {
		t.Errorf("got %+v", created)
	}
}

func TestAnyPoolSettlesWithinItsBoundAndSparesItsClaims(t *testing.T) {
	states := []string{"idle", "old idle", "starting", "old starting", "claimed", "old claimed", "failed", "young failed", "lapsed", "going"}
	for seed := range uint64(2000) {
		random := rand.New(rand.NewPCG(seed, 0))
		d := demand{template: "new", maxWorkers: 1 + random.IntN(8), waiting: random.IntN(4)}
		d.minIdle = random.IntN(d.maxWorkers + 1)
		var descriptions []string
		claimed := 0
		for range random.IntN(10) {
			descriptions = append(descriptions, states[random.IntN(len(states))])
			claimed += strings.Count(descriptions[len(descriptions)-1], "claimed")
		}
		all := workersIn(descriptions...)
		var p plan
		for step := range 20 {
			p = replenish(d, all, now.Add(time.Duration(step)*time.Second))
			running := len(slices.DeleteFunc(slices.Clone(all), func(w *worker) bool { return w.ended }))
			if len(p.create) > 0 && running+len(p.create) > d.maxWorkers {
				t.Fatalf("seed %d: %d workers on top of %d, with %+v", seed, len(p.create), running, d)
			}
			all = slices.DeleteFunc(all, func(w *worker) bool {
				return w.going() || slices.Contains(p.retire, w) || slices.Contains(p.starting, w)
			})
			all = append(all, workersIn(slices.Repeat([]string{"idle"}, len(p.create)+len(p.starting))...)...)
		}
		want := max(min(d.minIdle+d.waiting, d.maxWorkers-claimed), 0)
		if len(p.claimed) != claimed || len(p.idle) != want || len(all) != claimed+want {
			t.Fatalf("seed %d: %+v on %q ends with %d claimed and %d idle of %d", seed, d, descriptions, len(p.claimed), len(p.idle), len(all))
		}
	}
}
