package decide

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/decide/placement"
	"nave.dev/nave/pkg/text"
)

// silenceGrace is how long past its timeout a run may keep its place in its Workflow with no word from its cluster.
const silenceGrace = 15 * time.Minute

// RunWorld is all that a decision on a WorkflowRun depends on.
type RunWorld struct {
	// Run is the caller's own copy: Run writes the new status into it.
	Run *v1alpha1.WorkflowRun
	// Frozen is nil if the run could not be frozen, or thawed. Problem then says why.
	Frozen  *kinds.Frozen
	Problem *kinds.Problem
	// Whole reads all of Frozen, which may be only its Outline.
	Whole func() (*kinds.Frozen, error)
	// Refusal is the API server's answer, if it has refused a write of the last pass.
	Refusal string

	Clusters    []*placement.Cluster
	Assignments map[string]*Assignment
	Now         time.Time

	// These are called only for a run that looks for a cluster. Turn reports whether its Workflow's queue lets it start.
	Turn  func() (bool, error)
	Offer func(pool string) (Offer, error)
	Place func(among []*placement.Cluster, request placement.Request) (placement.Decision, error)
}

// RunOutcome is what to do, in this order: store the status if Durable, make the Changes, store the status.
type RunOutcome struct {
	Durable bool
	Changes []Change
	Events  []kinds.Event
	// Discard says that the run has outstayed its ttlAfterFinished.
	Discard   bool
	RecheckAt time.Time
}

type runPass struct {
	RunWorld
	timer
	id      v1alpha1.ResourceID
	status  *v1alpha1.WorkflowRunStatus
	outcome RunOutcome
	// stored is the Assignment that runs it, or nil.
	stored *Assignment
	// record is for the Assignment, if this pass has chosen a cluster or considered a recall.
	record *Record
}

// Run handles a run that is not being deleted. Its error is one that trying again may mend.
func Run(world RunWorld) (RunOutcome, error) {
	p := &runPass{RunWorld: world, timer: timer{now: world.Now}, status: &world.Run.Status}
	p.id = v1alpha1.ResourceID{Kind: assignment.KindWorkflowRun, Namespace: p.Run.Namespace, Name: p.Run.Name}
	p.status.ObservedGeneration, p.status.Phase = p.Run.Generation, cmp.Or(p.status.Phase, v1alpha1.RunQueued)
	p.status.Usage = usageOf(p.Clusters, p.Assignments)
	if stored := p.Assignments[p.status.Cluster]; stored.Runs() {
		p.stored = stored
	}
	cluster, wasOver := p.status.Cluster, p.status.Phase.Ended()
	v := p.epitaph()
	if !wasOver {
		var err error
		if v, err = p.advance(); err != nil {
			return RunOutcome{}, err
		}
	}
	p.tidy()
	if p.status.Phase.Ended() {
		p.retain()
	}
	if p.status.Phase.Ended() && !wasOver {
		p.outcome.Events = append(p.outcome.Events, kinds.Event{Warning: v.stalled, Reason: string(p.status.Phase), Message: v.message})
	}
	c := conditions{list: &p.status.Conditions, generation: p.Run.Generation, now: p.Now}
	c.sayAll(v)
	p.outcome.Durable, p.outcome.RecheckAt = cluster != p.status.Cluster || wasOver != p.status.Phase.Ended(), p.at
	return p.outcome, nil
}

// tidy removes the run from each cluster that is not its own. On its own it stays after its end, for its logs.
func (p *runPass) tidy() {
	others := maps.Clone(p.Assignments)
	if p.stored != nil && p.stored.Cluster() == p.status.Cluster {
		delete(others, p.status.Cluster)
		if change := tidy(clusterNamed(p.Clusters, p.status.Cluster), p.stored, false); change != nil {
			p.outcome.Changes = append(p.outcome.Changes, *change)
		}
	}
	ending, _ := End(p.Clusters, others, v1alpha1.Order{State: v1alpha1.StateRemove, DeleteAll: true})
	p.outcome.Changes = append(p.outcome.Changes, ending...)
}

func (p *runPass) retain() {
	p.status.FinishedAt = cmp.Or(p.status.FinishedAt, new(metav1.NewTime(p.Now).Rfc3339Copy()))
	kept := p.Run.Spec.TTLAfterFinished
	if p.Frozen != nil {
		kept = cmp.Or(kept, p.Frozen.Settings.TTLAfterFinished)
	}
	p.outcome.Discard = kept != nil && p.reached(p.status.FinishedAt.Add(kept.Duration))
}

// epitaph repeats how a run has ended, if it has.
func (p *runPass) epitaph() verdict {
	reason, message := lastWord(p.status.Conditions, string(p.status.Phase))
	return p.end(p.status.Phase, reason, message)
}

func (p *runPass) end(phase v1alpha1.RunPhase, reason, message string) verdict {
	v := verdict{ready: metav1.ConditionFalse, ended: true, stalled: phase == v1alpha1.RunFailed, reason: reason, message: message}
	if p.status.Phase = phase; phase == v1alpha1.RunSucceeded {
		v.ready, v.reason = metav1.ConditionTrue, string(phase)
	}
	return v
}

// giveUp ends a run that no cluster will report the end of.
func (p *runPass) giveUp(phase v1alpha1.RunPhase, reason, message string) verdict {
	for i := range p.status.Steps {
		switch step := &p.status.Steps[i]; step.Phase {
		case v1alpha1.StepPending:
			step.Phase = v1alpha1.StepSkipped
		case v1alpha1.StepRunning:
			step.Phase, step.Message = v1alpha1.StepCancelled, message
		default:
		}
	}
	p.stored = nil
	return p.end(phase, reason, message)
}

func (p *runPass) advance() (verdict, error) {
	if p.Frozen != nil && p.status.Steps == nil {
		for _, step := range p.Frozen.Steps {
			p.status.Steps = append(p.status.Steps, v1alpha1.StepStatus{Name: step.Name, Phase: v1alpha1.StepPending})
		}
	}
	v, err := verdict{ready: metav1.ConditionFalse, reason: ReasonProgressing, message: "sent to its cluster"}, error(nil)
	if p.stored.recalled() {
		if err := p.requeue(); err != nil {
			return v, err
		}
	}
	switch {
	case p.record != nil:
		// It has been given another cluster just now.
	case p.status.Cluster != "":
		v, err = p.observe(v)
	case p.Run.Spec.Cancel:
		return p.giveUp(v1alpha1.RunCancelled, "Cancelled", "the run was cancelled before it started"), nil
	case p.Frozen != nil:
		err = p.start()
	}
	switch {
	case v.ended || err != nil:
	case p.Frozen == nil:
		err = p.Problem
	default:
		err = p.order()
	}
	if problem, is := errors.AsType[*kinds.Problem](err); is {
		v.stalled, v.reason, v.message, err = !passes(problem.Reason), problem.Reason, problem.Message, nil
	}
	return v, err
}

// observe takes in what is known of the run's cluster.
func (p *runPass) observe(v verdict) (verdict, error) {
	// The end that was reported for an earlier order is the end all the same.
	if p.stored != nil && p.stored.Status.Phase != "" && p.stored.Status.Phase != v1alpha1.PhaseRewound {
		if v = p.takeReport(); v.ended {
			return v, nil
		}
	}
	if p.stored == nil && p.Refusal != "" {
		v = refusedWith(p.Refusal)
	}
	// An agent that refuses a run, or never gets it, neither cancels it nor times it out.
	if v.stalled && p.Run.Spec.Cancel {
		return p.giveUp(v1alpha1.RunCancelled, "Cancelled", "the run was cancelled"), nil
	} else if v.stalled && p.overdue(0) {
		return p.giveUp(v1alpha1.RunFailed, v.reason, v.message), nil
	}
	if p.stored.Phase() == v1alpha1.PhaseRewound && p.stored.Status.Held.Revision == "" {
		return p.giveUp(v1alpha1.RunFailed, reasonRewound, "it had been removed from "+p.status.Cluster+" before the hub was restored"), nil
	}
	cluster, from := clusterNamed(p.Clusters, p.status.Cluster), p.status.Cluster
	gone := cluster == nil || cluster.Leaving
	if !gone && cluster.Ready {
		return v, p.considerRecall()
	}
	if moved, err := p.move(); moved || err != nil {
		p.outcome.Events = append(p.outcome.Events, kinds.Event{Warning: true, Reason: "Failover", Message: fmt.Sprintf("Moved from %s to %s", from, p.status.Cluster)})
		return verdict{ready: metav1.ConditionFalse, reason: ReasonProgressing, message: "moving away from " + from}, err
	}
	switch {
	case gone:
		return p.giveUp(v1alpha1.RunFailed, "ClusterLeft", from+" has left the fleet"), nil
	case p.overdue(silenceGrace):
		return p.giveUp(v1alpha1.RunFailed, "Timeout", "its timeout has passed with no word from "+from), nil
	}
	return verdict{ready: metav1.ConditionUnknown, reason: reasonClusterUnknown, message: "no word from " + from}, nil
}

func (p *runPass) overdue(grace time.Duration) bool {
	return p.Frozen != nil && p.status.StartedAt != nil && p.reached(p.status.StartedAt.Add(p.Frozen.Timeout(p.Run)+grace))
}

func (p *runPass) takeReport() verdict {
	report := p.stored.Status
	v := verdict{ready: metav1.ConditionFalse, reason: cmp.Or(report.Reason, ReasonProgressing), message: p.status.Cluster + ": " + report.Message}
	var detail assignment.RunDetail
	if json.Unmarshal([]byte(report.Detail), &detail) != nil || len(detail.Steps) != len(p.status.Steps) {
		// The agent did not get as far as the run, and says why.
		v.stalled = report.Phase == v1alpha1.PhaseFailed
		return v
	}
	for i, step := range detail.Steps {
		step.Name, step.Message, step.Log = p.status.Steps[i].Name, text.Clip(step.Message, assignment.MaxStepMessage), text.Clip(step.Log, assignment.MaxLogTail)
		p.status.Steps[i] = step
	}
	if detail.Phase.Ended() {
		return p.end(detail.Phase, v.reason, v.message)
	}
	return v
}

// order makes the run's cluster hold its present spec.
func (p *runPass) order() error {
	if p.stored == nil && p.Assignments[p.status.Cluster] != nil {
		return &kinds.Problem{Reason: ReasonProgressing, Message: p.status.Cluster + " is still removing an earlier copy"}
	}
	// A Revision tells this order from a removal, where a spoke says what it holds.
	order, record := v1alpha1.Order{State: v1alpha1.StateRun, Revision: "frozen"}, Record{}
	if p.stored != nil {
		order, record = p.stored.Spec.Order, p.stored.Record
	}
	if p.record != nil {
		record = *p.record
	}
	record.Recall = record.Recall && !p.Run.Spec.Cancel
	var parts []assignment.Part
	if p.stored == nil || record.Generation != p.Run.Generation || record.Recall != p.stored.Record.Recall ||
		p.stored.Status.Reason == assignment.ReasonPartUnreadable {
		whole, err := p.Whole()
		if err != nil {
			return err
		}
		rendered, err := whole.Render(p.Run, record.Recall)
		if err != nil {
			return err
		}
		sealed, err := assignment.Encode(assignment.SharesOf(p.id), rendered)
		if err != nil {
			return &kinds.Problem{Reason: kinds.ReasonInvalidSpec, Message: err.Error()}
		}
		order.Payload, parts = &sealed.Payload, sealed.Parts
	}
	record.Generation = p.Run.Generation
	p.outcome.Changes = append(p.outcome.Changes, deliver(p.id, p.status.Cluster, p.stored, order, record, parts)...)
	return nil
}
