package rollout_test

import (
	"testing"
	"time"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/decide/rollout"
)

func pausing(spec *v1alpha1.Rollout) *v1alpha1.Rollout {
	spec.OnFailure = v1alpha1.OnFailurePause
	return spec
}

func TestAFailedRevisionIsRolledBack(t *testing.T) {
	tell(t, []story{{
		reason: "a crash fails at the deadline, and its cause outlives the rollback",
		spec:   staged(canary, prod), stages: []string{"a", "b"},
		play: func(f *fleet) {
			f.edit("v2")
			f.fault("a", rollout.Degraded)
			f.rechecksIn(time.Minute)
			f.wait(59 * time.Second)
			f.runs("a=v2 b=v1")
			f.wait(time.Second)
			f.heal("a")
			f.runs("a=v1! b=v1")
			f.stalls("RolledBack", "cluster a", "CrashLoopBackOff", "rolled back to v1")
			f.edit("v3")
			f.waitsFor("stage canary")
		},
	}, {
		reason: "a cluster on which something is paused holds its stage, and has no deadline",
		spec:   staged(canary, prod), stages: []string{"a", "b"},
		play: func(f *fleet) {
			f.edit("v2")
			f.fault("a", rollout.Paused)
			f.wait(time.Hour)
			f.runs("a=v2 b=v1")
			f.waitsFor("stage canary")
		},
	}, {
		reason: "a cluster that has waited for a node has its grace on top of the deadline",
		spec:   staged(canary, prod), stages: []string{"a", "b"},
		play: func(f *fleet) {
			f.edit("v2")
			f.spoke("a").Grace = 15 * time.Minute
			f.fault("a", rollout.Degraded)
			f.wait(15 * time.Minute)
			f.runs("a=v2 b=v1")
			f.wait(time.Minute)
			f.stalls("RolledBack", "within 16m0s")
		},
	}, {
		reason: "a lasting fault fails at once, and the rollback reaches silent and leaving clusters through a pause",
		spec:   staged(oneByOne), stages: []string{"a b c"},
		play: func(f *fleet) {
			f.edit("v2")
			f.heal("a", "b")
			f.spoke("b").Leaving = true
			f.silence("a")
			f.pause()
			f.fault("c", rollout.Failed)
			f.runs("a=v1! b=v1! c=v1!")
		},
	}, {
		reason: "clusters on an abandoned revision return too",
		spec:   staged(canary, prod), stages: []string{"a", "b"},
		play: func(f *fleet) {
			f.edit("v2")
			f.heal("a")
			f.edit("v3")
			f.fault("a", rollout.Failed)
			f.runs("a=v1! b=v1!")
		},
	}, {
		reason: "for a cluster that missed the good revision it is an update, whose Jobs must run",
		spec:   staged(prod), stages: []string{"a b"},
		play: func(f *fleet) {
			f.silence("b")
			f.edit("v2")
			f.heal("a")
			f.edit("v3")
			f.fault("a", rollout.Failed)
			f.runs("a=v2! b=v1")
			f.revive("b")
			f.runs("a=v2! b=v2")
		},
	}, {
		reason: "a rollback that is cut short is finished under the next revision",
		spec:   staged(canary, prod), stages: []string{"a", "b"},
		play: func(f *fleet) {
			f.edit("v2")
			f.heal("a")
			f.setHealth(f.spoke("b"), rollout.Failed, "")
			f.decide()
			f.edit("v3")
			f.runs("a=v3 b=v1!")
		},
	}, {
		reason: "a fault on a good revision rolls nothing back",
		spec:   staged(prod), stages: []string{"a"},
		play: func(f *fleet) {
			f.edit("v2")
			f.heal("a")
			f.fault("a", rollout.Failed)
			f.wait(time.Hour)
			f.runs("a=v2")
			f.completes("v2")
		},
	}, {
		reason: "removing the rollout spec does not roll out the failed revision",
		spec:   staged(canary), stages: []string{"a", "b"},
		play: func(f *fleet) {
			f.edit("v2")
			f.fault("a", rollout.Failed)
			f.in.Spec = nil
			f.pass()
			f.runs("a=v1! b=v1")
			f.resume()
			f.runs("a=v2 b=v2")
		},
	}})
}

func TestAFailureWithoutRollbackStops(t *testing.T) {
	tell(t, []story{{
		reason: "the first revision has nothing to return to",
		spec:   staged(canary, prod), stages: []string{"a", "b"}, fresh: true,
		play: func(f *fleet) {
			f.edit("v1")
			f.fault("a", rollout.Failed)
			f.runs("a=v1 b=")
			f.stalls("RolloutFailed", "no good revision")
		},
	}, {
		reason: "nor has one whose good revision the history has lost",
		spec:   staged(prod), stages: []string{"a"},
		play: func(f *fleet) {
			f.edit("v2")
			f.lost["v1"] = true
			f.fault("a", rollout.Failed)
			f.runs("a=v2")
			f.stalls("RolloutFailed", "no good revision")
		},
	}, {
		reason: "onFailure: Pause stays stopped when the fault heals, until resumed",
		spec:   pausing(staged(canary, prod)), stages: []string{"a", "b"},
		play: func(f *fleet) {
			f.edit("v2")
			f.wait(time.Minute)
			f.heal("a")
			f.runs("a=v2 b=v1")
			f.stalls("RolloutFailed", "cluster a within 1m0s")
			f.resume()
			f.runs("a=v2 b=v2")
		},
	}, {
		reason: "resume starts the deadline again",
		spec:   pausing(staged(prod)), stages: []string{"a"},
		play: func(f *fleet) {
			f.edit("v2")
			f.wait(time.Hour)
			f.resume()
			f.rechecksIn(time.Minute)
			f.wait(time.Minute)
			f.stalls("RolloutFailed")
		},
	}, {
		reason: "resume gives the retry of a failed Job time to reach the spoke",
		spec:   pausing(staged(prod)), stages: []string{"a"},
		play: func(f *fleet) {
			f.edit("v2")
			f.fault("a", rollout.Failed)
			f.resume()
			f.waitsFor("a to become healthy")
			f.wait(10 * time.Second)
			f.stalls("RolloutFailed")
		},
	}})
}
