package decide

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"nave.dev/nave/api/v1alpha1"
)

func TestRunsAreDueInTheOrderOfTheirArrival(t *testing.T) {
	runs := []RunEntry{
		{Name: "a-last", Ticket: "2", Created: time.Unix(1, 0)},
		{Name: "b-second", Ticket: "10"},
		{Name: "c-first", Ticket: "9"},
		{Name: "suspended", Ticket: "3", Aside: true},
		{Name: "running", Ticket: "11", Started: true},
		{Name: "over", Ticket: "1", Started: true, Phase: v1alpha1.RunFailed},
	}
	for limit, want := range [][]string{1: nil, {"c-first"}, {"c-first", "b-second"}, {"c-first", "b-second", "a-last"}} {
		if got := Due(runs, new(int32(limit))); !slices.Equal(want, got) {
			t.Errorf("with %d places, want %v, got %v", limit, want, got)
		}
	}
}

func hourly(overlap v1alpha1.OverlapPolicy) *v1alpha1.Workflow {
	workflow := &v1alpha1.Workflow{Spec: v1alpha1.WorkflowSpec{Schedule: &v1alpha1.Schedule{Cron: "0 * * * *", Overlap: overlap}}}
	workflow.Name = "w"
	return workflow
}

func TestAScheduleCatchesUpOnceAndHeedsItsOverlap(t *testing.T) {
	unfinished := []RunEntry{{Name: "w-0", Trigger: v1alpha1.TriggerSchedule}, {Name: "by-hand"}}
	for overlap, want := range map[v1alpha1.OverlapPolicy]string{"": "w-60 [] 0", "Skip": " [] 1", "Replace": "w-60 [w-0] 0"} {
		workflow := hourly(overlap)
		at := func(minute int64) WorkflowOutcome {
			outcome := Workflow(WorkflowWorld{Workflow: workflow, Runs: unfinished, Now: time.Unix(60*minute, 0)})
			workflow = outcome.Workflow
			return outcome
		}
		before, late, after := at(1), at(601), at(602)
		if got := fmt.Sprintf("%s %v %d", late.Start, late.Cancel, len(late.Events)); got != want {
			t.Errorf("%s: want %q, got %q", overlap, want, got)
		}
		if before.Start != "" || after.Start != "" || after.RecheckAt.Unix() != 60*660 {
			t.Errorf("%s: got %+v before and %+v after", overlap, before, after)
		}
	}
}

func TestAScheduledRunThatCannotStartGivesWayToTheNext(t *testing.T) {
	world := WorkflowWorld{Workflow: hourly(v1alpha1.OverlapSkip), Runs: []RunEntry{{Name: "w-0", Trigger: v1alpha1.TriggerSchedule, Stalled: true}}, Now: time.Unix(60, 0)}
	world.Workflow = Workflow(world).Workflow
	world.Now = world.Now.Add(time.Hour)
	if got := Workflow(world); got.Start != "w-60" || !slices.Equal(got.Cancel, []string{"w-0"}) {
		t.Errorf("got %+v", got)
	}
}

func TestHistorySparesAppliedRunsUnlessItHasALimit(t *testing.T) {
	runs := []RunEntry{{Name: "applied", Phase: v1alpha1.RunSucceeded}, {Name: "running", Started: true, Trigger: v1alpha1.TriggerCommand}}
	for i := range int64(21) {
		runs = append(runs, RunEntry{Name: fmt.Sprint(i), Phase: v1alpha1.RunFailed, Trigger: v1alpha1.TriggerCommand, Finished: time.Unix(i, 0)})
	}
	for limit, want := range map[*int32][]string{nil: {"0"}, new(int32(19)): {"1", "0", "applied"}} {
		workflow := hourly("")
		workflow.Spec.HistoryLimit = limit
		if got := Workflow(WorkflowWorld{Workflow: workflow, Runs: runs}); !slices.Equal(want, got.Discard) || got.Workflow.Status.LastRun != "20" {
			t.Errorf("want %v discarded, got %v and %+v", want, got.Discard, got.Workflow.Status)
		}
	}
}
