package rollout_test

import (
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/decide/rollout"
)

// A story starts from a fleet that has settled on v1, unless it is fresh.
type story struct {
	reason string
	spec   *v1alpha1.Rollout
	stages []string
	fresh  bool
	play   func(f *fleet)
}

func tell(t *testing.T, stories []story) {
	for _, s := range stories {
		t.Run(s.reason, func(t *testing.T) {
			f := newFleet(t, s.spec, s.stages...)
			if !s.fresh {
				f.settledOn("v1")
			}
			s.play(f)
		})
	}
}

func TestStagesOpenInOrder(t *testing.T) {
	tell(t, []story{{
		reason: "the canary soaks, and then the rest go one at a time",
		spec:   staged(soaked, oneByOne), stages: []string{"a", "b c"},
		play: func(f *fleet) {
			f.edit("v2")
			f.waitsFor("stage canary: waiting for a")
			f.heal("a")
			f.rechecksIn(30 * time.Second)
			f.wait(29 * time.Second)
			f.runs("a=v2 b=v1 c=v1")
			f.wait(time.Second)
			f.runs("a=v2 b=v2 c=v1")
			f.heal("b", "c")
			f.completes("v2")
		},
	}, {
		reason: "a soak starts again after a fault, even while the next stage awaits approval",
		spec:   staged(soaked, gated), stages: []string{"a", "b"},
		play: func(f *fleet) {
			f.edit("v2")
			f.heal("a")
			f.wait(time.Minute)
			f.fault("a", rollout.Degraded)
			f.heal("a")
			f.approve("v2/prod")
			f.runs("a=v2 b=v1")
			f.wait(30 * time.Second)
			f.runs("a=v2 b=v2")
		},
	}, {
		reason: "a soak is not cut short by the API's whole seconds",
		spec:   staged(soaked), stages: []string{"a", "b"},
		play: func(f *fleet) {
			f.edit("v2")
			f.wait(900 * time.Millisecond)
			f.heal("a")
			f.wait(29500 * time.Millisecond)
			f.runs("a=v2 b=v1")
		},
	}, {
		reason: "a fault in an earlier stage holds a later one",
		spec:   staged(soaked, oneByOne), stages: []string{"a", "b c"},
		play: func(f *fleet) {
			f.edit("v2")
			f.heal("a")
			f.wait(30 * time.Second)
			f.fault("a", rollout.Degraded)
			f.heal("b")
			f.runs("a=v2 b=v2 c=v1")
			f.heal("a")
			f.runs("a=v2 b=v2 c=v2")
		},
	}, {
		reason: "a sick canary still holds the rollout when it is relabelled",
		spec:   staged(canary, prod), stages: []string{"a", "b"},
		play: func(f *fleet) {
			f.edit("v2")
			f.spoke("a").Stage = 1
			f.fault("a", rollout.Degraded)
			f.runs("a=v2 b=v1")
		},
	}, {
		reason: "a new revision starts from the first stage, and the others keep what they have",
		spec:   staged(canary, oneByOne), stages: []string{"a", "b c"},
		play: func(f *fleet) {
			f.edit("v2")
			f.heal("a")
			f.edit("v3")
			f.runs("a=v3 b=v2 c=v1")
			f.heal("a")
			f.runs("a=v3 b=v3 c=v1")
		},
	}, {
		reason: "a return to the good revision needs no soak or approval",
		spec:   staged(soaked, gated), stages: []string{"a", "b"},
		play: func(f *fleet) {
			f.edit("v2")
			f.edit("v1")
			f.runs("a=v1 b=v1")
			f.heal("a")
			f.completes("v1")
		},
	}, {
		reason: "a newcomer runs the good revision until its stage opens",
		spec:   staged(canary, prod), stages: []string{"a"},
		play: func(f *fleet) {
			f.join("b", 1)
			f.edit("v2")
			f.runs("a=v2 b=v1")
			f.heal("a")
			f.runs("a=v2 b=v2")
		},
	}, {
		reason: "with no good revision a newcomer waits, even if the stages were once all empty",
		spec:   staged(canary, prod), fresh: true,
		play: func(f *fleet) {
			f.edit("v1")
			f.waitsFor("a Ready cluster")
			f.join("a", 0)
			f.join("b", 1)
			f.pass()
			f.runs("a=v1 b=")
		},
	}, {
		reason: "a leaving cluster keeps its revision and holds nothing up",
		spec:   staged(canary, prod), stages: []string{"a b", "c"},
		play: func(f *fleet) {
			f.spoke("b").Leaving = true
			f.edit("v2")
			f.heal("a", "c")
			f.runs("a=v2 b=v1 c=v2")
			f.completes("v2")
		},
	}})
}

func TestClustersThatWereSilentBeforehandAreSkipped(t *testing.T) {
	tell(t, []story{{
		reason: "they catch up within maxConcurrent when they return",
		spec:   staged(oneByOne), stages: []string{"a b c"},
		play: func(f *fleet) {
			f.silence("b")
			f.silence("c")
			f.edit("v2")
			f.heal("a")
			f.completes("v2")
			f.revive("c")
			f.revive("b")
			f.runs("a=v2 b=v1 c=v2")
			f.heal("c")
			f.runs("a=v2 b=v2 c=v2")
		},
	}, {
		reason: "a stage of only silent clusters waits, and fails nothing",
		spec:   staged(canary, prod), stages: []string{"a", "b"},
		play: func(f *fleet) {
			f.silence("a")
			f.edit("v2")
			f.wait(time.Hour)
			f.runs("a=v1 b=v1")
			f.waitsFor("no cluster answers: waiting for a")
		},
	}})
}

func TestAClusterThatFallsSilentOnTheRevisionHoldsItsStage(t *testing.T) {
	const held = "a, which fell silent after getting the revision"
	tell(t, []story{{
		reason: "beside a healthy one, with no failure, and until it is back",
		spec:   staged(canary, prod), stages: []string{"a b", "c"},
		play: func(f *fleet) {
			f.edit("v2")
			f.silence("a")
			f.heal("b")
			f.wait(time.Hour)
			f.runs("a=v2 b=v2 c=v1")
			f.waitsFor(held)
			f.revive("a")
			f.heal("a")
			f.runs("a=v2 b=v2 c=v2")
		},
	}, {
		reason: "even if it was healthy first, and its soak starts again",
		spec:   staged(soaked, prod), stages: []string{"a b", "c"},
		play: func(f *fleet) {
			f.edit("v2")
			f.heal("a", "b")
			f.silence("a")
			f.wait(time.Hour)
			f.revive("a")
			f.runs("a=v2 b=v2 c=v1")
			f.rechecksIn(30 * time.Second)
		},
	}, {
		reason: "and keeps its slot in mid-update",
		spec:   staged(oneByOne), stages: []string{"a b"},
		play: func(f *fleet) {
			f.edit("v2")
			f.silence("a")
			f.runs("a=v2 b=v1")
			f.waitsFor(held)
		},
	}, {
		reason: "or takes one again after its update",
		spec:   staged(oneByOne), stages: []string{"a b c"},
		play: func(f *fleet) {
			f.edit("v2")
			f.heal("a")
			f.silence("a")
			f.heal("b")
			f.runs("a=v2 b=v2 c=v1")
		},
	}, {
		reason: "through a failover, until the placement gives it up",
		spec:   staged(canary, prod), stages: []string{"a", "b"},
		play: func(f *fleet) {
			f.edit("v2")
			f.in.FailedOver, f.spoke("a").Leaving = []string{"a"}, true
			f.silence("a")
			f.spokes = f.spokes[1:]
			f.wait(time.Hour)
			f.runs("b=v1")
			f.waitsFor(held)
			f.in.FailedOver = nil
			f.pass()
			f.runs("b=v2")
		},
	}})
}

func TestWithoutASpecAllGoAtOnce(t *testing.T) {
	tell(t, []story{{
		reason: "nothing is rolled back, and only the good revision is stored",
		stages: []string{"a b"},
		play: func(f *fleet) {
			f.silence("b")
			f.edit("v2")
			f.fault("a", rollout.Failed)
			f.runs("a=v2 b=v2")
			f.completes("v1")
			f.heal("a")
			if diff := cmp.Diff(v1alpha1.RolloutState{GoodRevision: "v2", PreviousGoodRevision: "v1"}, f.in.State); diff != "" {
				f.t.Fatalf("state:\n%s", diff)
			}
		},
	}, {
		reason: "a revision that the history lacks is not rolled out",
		stages: []string{"a"},
		play: func(f *fleet) {
			f.lost["v2"] = true
			f.edit("v2")
			f.runs("a=v1")
			f.waitsFor("a valid revision")
		},
	}})
}

func TestStatusCountsEachStage(t *testing.T) {
	f := newFleet(t, staged(canary, oneByOne), "a", "b c", "d").settledOn("v1")
	f.edit("v2")
	f.heal("a")
	want := []v1alpha1.StageStatus{
		{Name: "canary", Phase: v1alpha1.StageComplete, Opened: true, Clusters: 1, Updated: 1, Ready: 1},
		{Name: "prod", Phase: v1alpha1.StageUpdating, Opened: true, Clusters: 2, Updated: 1, Message: "waiting for b to become healthy"},
		{Name: "rest", Phase: v1alpha1.StagePending, Clusters: 1, Message: "waiting for stage prod"},
	}
	if diff := cmp.Diff(want, f.in.State.Rollout.Stages); diff != "" {
		t.Error(diff)
	}
	f.spoke("d").Stage = 1
	f.pass()
	if got := f.in.State.Rollout.Stages; len(got) != 2 {
		t.Errorf("the implicit stage is shown with no clusters: %+v", got)
	}
}

func TestTheImplicitStageHasANameOfItsOwn(t *testing.T) {
	for spec, want := range map[*v1alpha1.Rollout][]string{
		nil:                                  {"rest"},
		staged(canary):                       {"canary", "rest"},
		staged(v1alpha1.Stage{Name: "rest"}): {"rest", "(rest)"},
	} {
		if got := rollout.StageNames(spec); !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
