package decide

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/schedule"
)

const (
	defaultHistory = 20
	maxDeliveries  = 500

	// MaxUnfinished is how many runs a Workflow may have queued or running before its triggers start no more.
	MaxUnfinished = 1000
)

// WorkflowWorld is all that a decision on a Workflow depends on.
type WorkflowWorld struct {
	Workflow *v1alpha1.Workflow
	// Problem is one that the caller has found, such as a missing Secret.
	Problem *kinds.Problem
	Runs    []RunEntry
	// Usage is that of all the runs.
	Usage *v1alpha1.UsageStatus
	Now   time.Time
}

// WorkflowOutcome is what to do: first cancel, then start, then store the status, and then discard.
type WorkflowOutcome struct {
	// Workflow is a copy of the world's, with the new status.
	Workflow *v1alpha1.Workflow
	Cancel   []string
	// Start names the run to make. The name follows from the time that it is due, so a second try makes no second run.
	Start     string
	Events    []kinds.Event
	Discard   []string
	RecheckAt time.Time
}

// Workflow works a Workflow's schedule, history and status out.
func Workflow(world WorkflowWorld) (outcome WorkflowOutcome) {
	world.Workflow = world.Workflow.DeepCopy()
	spec, status := &world.Workflow.Spec, &world.Workflow.Status
	status.ObservedGeneration, status.Usage, status.WebhookPath = world.Workflow.Generation, world.Usage, ""
	if spec.Webhook != nil {
		status.WebhookPath = names.WebhookPath(world.Workflow.Namespace, world.Workflow.Name)
	}
	world.count()
	finished := world.finished()
	if len(finished) > 0 {
		status.LastRun, status.LastResult = finished[0].Name, finished[0].Phase
	}
	v := verdict{ready: metav1.ConditionTrue, reason: reasonReady, message: "ready to run"}
	invalid := kinds.AsProblem(cmp.Or(kinds.CheckWorkflow(spec), kinds.CheckTriggers(spec)))
	if invalid == nil && spec.Schedule != nil {
		outcome = world.tick()
	} else {
		status.NextRunAt, status.Schedule = nil, ""
	}
	if problem := cmp.Or(invalid, world.Problem); problem != nil {
		v = verdict{ready: metav1.ConditionFalse, stalled: true, reason: problem.Reason, message: problem.Message}
	} else if status.NextRunAt != nil {
		v.message = "next run at " + status.NextRunAt.UTC().Format(time.RFC3339)
	}
	c := conditions{list: &status.Conditions, generation: world.Workflow.Generation, now: world.Now}
	c.sayAll(v)
	outcome.Workflow, outcome.Discard = world.Workflow, world.surplus(finished)
	return outcome
}

func (w WorkflowWorld) count() {
	status := &w.Workflow.Status
	status.Queued, status.Running = 0, 0
	for _, run := range slices.SortedFunc(slices.Values(w.Runs), arrival) {
		status.Running += count(!run.Phase.Ended() && run.Started)
		status.Queued += count(!run.Phase.Ended() && !run.Started)
		if delivery := strings.TrimPrefix(run.Name, w.Workflow.Name+"-"); run.Trigger == v1alpha1.TriggerWebhook && !slices.Contains(status.Deliveries, delivery) {
			status.Deliveries = append(status.Deliveries, delivery)
		}
	}
	// A delivery whose run still exists is kept, or it would be forgotten and noted again on every decision.
	for i := 0; len(status.Deliveries) > maxDeliveries && i < len(status.Deliveries); {
		if name := w.Workflow.Name + "-" + status.Deliveries[i]; slices.ContainsFunc(w.Runs, func(run RunEntry) bool { return run.Name == name }) {
			i++
		} else {
			status.Deliveries = slices.Delete(status.Deliveries, i, i+1)
		}
	}
}

// finished has the latest first.
func (w WorkflowWorld) finished() []RunEntry {
	finished := slices.DeleteFunc(slices.Clone(w.Runs), func(run RunEntry) bool { return !run.Phase.Ended() || run.Going })
	slices.SortFunc(finished, func(a, b RunEntry) int { return cmp.Or(b.Finished.Compare(a.Finished), arrival(b, a)) })
	return finished
}

// surplus names the runs to delete. Without a historyLimit it spares those that somebody has applied, since a Git sync would
// create them again, and they would run again.
func (w WorkflowWorld) surplus(finished []RunEntry) (discard []string) {
	kept := defaultHistory
	if limit := w.Workflow.Spec.HistoryLimit; limit != nil {
		kept = int(*limit)
	} else {
		finished = slices.DeleteFunc(finished, func(run RunEntry) bool { return run.Trigger == "" })
	}
	for _, run := range finished[min(kept, len(finished)):] {
		discard = append(discard, run.Name)
	}
	return discard
}

// tick goes only by the stored time of the next run, so that a hub which was down for long makes up one run, and no more.
func (w WorkflowWorld) tick() (outcome WorkflowOutcome) {
	spec, status := w.Workflow.Spec.Schedule, &w.Workflow.Status
	// CheckTriggers has parsed it.
	parsed, _ := schedule.Parse(spec.Cron, spec.TimeZone)
	line := spec.Cron + " " + cmp.Or(spec.TimeZone, "UTC")
	fresh := status.Schedule != line || status.NextRunAt == nil
	if due := !fresh && !status.NextRunAt.After(w.Now); fresh || due {
		if due {
			outcome = w.fire(fmt.Sprintf("%s-%d", w.Workflow.Name, status.NextRunAt.Unix()/60))
		}
		status.Schedule, status.NextRunAt = line, &metav1.Time{Time: parsed.Next(w.Now)}
	}
	if status.NextRunAt.IsZero() {
		status.NextRunAt = nil
		return outcome
	}
	outcome.RecheckAt = status.NextRunAt.Time
	return outcome
}

func (w WorkflowWorld) fire(name string) (outcome WorkflowOutcome) {
	var earlier []string
	for _, run := range w.Runs {
		switch {
		case run.Trigger != v1alpha1.TriggerSchedule || run.Phase.Ended() || run.Name == name:
		case run.Stalled && !run.Started:
			// It may have frozen a mistake that the Workflow no longer has, and would then wait for ever.
			outcome.Cancel = append(outcome.Cancel, run.Name)
		default:
			earlier = append(earlier, run.Name)
		}
	}
	skip := func(why string) WorkflowOutcome {
		return WorkflowOutcome{Events: []kinds.Event{{Warning: true, Reason: "RunSkipped", Message: "A scheduled run was skipped: " + why}}}
	}
	switch overlap := w.Workflow.Spec.Schedule.Overlap; {
	case overlap == v1alpha1.OverlapSkip && len(earlier) > 0:
		return skip(slices.Min(earlier) + " has not finished")
	case overlap == v1alpha1.OverlapReplace:
		outcome.Cancel = append(outcome.Cancel, earlier...)
	case w.Workflow.Status.Queued+w.Workflow.Status.Running >= MaxUnfinished:
		return skip(fmt.Sprintf("%d runs have not finished", MaxUnfinished))
	}
	outcome.Start = name
	return outcome
}
