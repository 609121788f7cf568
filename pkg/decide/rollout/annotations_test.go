package rollout_test

import (
	"testing"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/decide/rollout"
)

func TestAnApprovalOpensOneStageOfOneRollout(t *testing.T) {
	tell(t, []story{{
		reason: "it must name both the revision and the stage",
		spec:   staged(gated), stages: []string{"a"},
		play: func(f *fleet) {
			f.edit("v2")
			f.approve("v1/prod, v2/canary,v2,,prod")
			f.waitsFor("stage prod: waiting for `nave rollout approve app/shop -n web`")
			f.approve("v2/canary, v2/prod")
			f.runs("a=v2")
		},
	}, {
		reason: "it does not count when the revision comes round again",
		spec:   staged(gated), stages: []string{"a"},
		play: func(f *fleet) {
			f.edit("v2")
			f.approve("v2/prod")
			f.edit("v1")
			f.edit("v2")
			f.runs("a=v1")
			f.approve("v2/prod/again")
			f.runs("a=v2")
		},
	}, {
		reason: "it does not count for the attempt after a rollback",
		spec:   staged(gated), stages: []string{"a"},
		play: func(f *fleet) {
			f.edit("v2")
			f.approve("v2/prod")
			f.fault("a", rollout.Failed)
			f.resume()
			f.runs("a=v1!")
			f.waitsFor("approve")
		},
	}, {
		reason: "an empty stage still guards the clusters after it",
		spec:   staged(gated), stages: []string{"", "a"},
		play: func(f *fleet) {
			f.edit("v2")
			f.runs("a=v1")
			f.approve("v2/prod")
			f.runs("a=v2")
		},
	}, {
		reason: "an empty stage with nothing after it needs none",
		spec:   staged(canary, gated), stages: []string{"a"},
		play: func(f *fleet) {
			f.edit("v2")
			f.heal("a")
			f.completes("v2")
		},
	}})
}

func TestAPauseRollsOutNothingNew(t *testing.T) {
	play := func(f *fleet) {
		f.pause()
		f.completes("v1")
		f.join("b", 0)
		f.edit("v2")
		f.runs("a=v1 b=v1")
		f.waitsFor("paused")
		f.resume()
		f.runs("a=v2 b=v2")
	}
	tell(t, []story{
		{reason: "with stages", spec: staged(prod), stages: []string{"a"}, play: play},
		{reason: "without", stages: []string{"a"}, play: play},
	})
}

func TestAnUndoHoldsUntilResumeOrANewRevision(t *testing.T) {
	tell(t, []story{{
		reason: "it reaches all at once, and a later rollback does not return to what was undone",
		spec:   staged(oneByOne), stages: []string{"a b"},
		play: func(f *fleet) {
			f.edit("v2")
			f.heal("a", "b")
			f.undo("v2/v1")
			f.runs("a=v1! b=v1!")
			f.stalls("Undone", "v2", "v1")
			f.edit("v3")
			f.fault("a", rollout.Failed)
			f.runs("a=v1! b=v1!")
		},
	}, {
		reason: "resume takes the revision through the stages again",
		spec:   staged(canary, prod), stages: []string{"a", "b"},
		play: func(f *fleet) {
			f.edit("v2")
			f.heal("a", "b")
			f.undo("v2/v1")
			f.resume()
			f.runs("a=v2 b=v1!")
		},
	}, {
		reason: "it does not wake when the revision comes round again",
		stages: []string{"a"},
		play: func(f *fleet) {
			f.edit("v2")
			f.join("b", 0)
			f.undo("v2/v1")
			f.runs("a=v1! b=v1")
			f.edit("v3")
			f.edit("v2")
			f.runs("a=v2 b=v2")
			f.undo("v2/v1/again")
			f.runs("a=v1! b=v1!")
		},
	}, {
		reason: "one to a revision that is not kept moves nothing",
		stages: []string{"a"},
		play: func(f *fleet) {
			f.lost["v0"] = true
			f.undo("v1/v0")
			f.runs("a=v1")
			f.stalls("RevisionMissing", "v0")
		},
	}})
}

func TestUndoReadsOnlyWhatAppliesToTheRevision(t *testing.T) {
	for value, want := range map[string]string{
		"v2/v1": "v1", "v2/v1/again": "v1", "v3/v1": "", "v2/v2": "", "v2/": "", "v2": "", "": "",
	} {
		got, ok := rollout.Undo(map[string]string{v1alpha1.AnnotationUndo: value}, "v2")
		if got != want || ok != (want != "") {
			t.Errorf("Undo(%q) = %q, %t, want %q", value, got, ok, want)
		}
	}
}
