package decide

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/text"
)

// silenceGrace is how long past its timeout a run may keep its place in its Workflow with no word from its cluster.
const silenceGrace = 15 * time.Minute

// RunWorld is all that the decision on a WorkflowRun depends on.
type RunWorld struct {
	SingleWorld
	// Frozen may be only the Outline of the run's copy of its Workflow. It is nil if there is none, and Problem then says why.
	Frozen  *assignment.Frozen
	Problem *kinds.Problem
	// Refusal is the API server's answer, if it has refused one of the last writes for this run.
	Refusal string

	// These are loaded once a decision has found them missing. Turn says whether the Workflow's queue lets the run start, and
	// Steps is the whole of Frozen.
	Turn  *bool
	Steps *Loaded[*assignment.Frozen]
}

// run is the singleKind of a WorkflowRun.
type run struct {
	engine
	world  RunWorld
	object *v1alpha1.WorkflowRun
	status *v1alpha1.WorkflowRunStatus
	// record is for the Assignment, if this decision has chosen a cluster or considered a recall.
	record *assignment.Record
	// unapproved names the clusters that placement has passed over for want of an Approval.
	unapproved []string
}

// Run handles a run that is not being deleted. After its end, a run stays on its cluster, for its logs.
func Run(world RunWorld, stored *v1alpha1.WorkflowRun) SingleOutcome {
	object := stored.DeepCopy()
	status := &object.Status
	status.ObservedGeneration, status.Usage = object.Generation, world.usageOf(world.Assignments)
	status.Phase = cmp.Or(status.Phase, v1alpha1.RunQueued)
	r := &run{world: world, object: object, status: status, engine: engine{
		SingleWorld: world.SingleWorld, outcome: SingleOutcome{Object: object},
		id:          v1alpha1.ResourceID{Kind: assignment.KindWorkflowRun, Namespace: object.Namespace, Name: object.Name},
		clusterName: &status.Cluster, finishedAt: &status.FinishedAt, conditions: &status.Conditions, ttlAfterFinished: object.Spec.TTLAfterFinished,
	}}
	if world.Frozen != nil {
		r.ttlAfterFinished = cmp.Or(r.ttlAfterFinished, world.Frozen.Settings.TTLAfterFinished)
	}
	if own := r.Assignments[status.Cluster]; own.Runs() {
		r.stored = own
	}
	v := r.decide(r, string(status.Phase))
	status.AwaitsApprovalFor = nil
	if v.reason == string(v1alpha1.HoldAwaitingApproval) {
		status.AwaitsApprovalFor = slices.Compact(slices.Sorted(slices.Values(r.unapproved)))
	}
	if v.ended && !stored.Status.Phase.Ended() {
		r.outcome.Events = append(r.outcome.Events, kinds.Event{Warning: v.stalled, Reason: string(status.Phase), Message: v.message})
	}
	r.outcome.Events = append(r.outcome.Events, r.approvalEvents(stored)...)
	// A run that started on two clusters would run its steps twice.
	r.outcome.Durable = r.outcome.Durable || status.Cluster != stored.Status.Cluster
	return r.outcome
}

func (r *run) ended(reason, message string) (verdict, bool) {
	return r.end(r.status.Phase, reason, message), r.status.Phase.Ended()
}

func (r *run) end(phase v1alpha1.RunPhase, reason, message string) verdict {
	r.status.Phase = phase
	if phase == v1alpha1.RunSucceeded {
		return verdict{ready: metav1.ConditionTrue, ended: true, reason: string(phase), message: message}
	}
	return verdict{ready: metav1.ConditionFalse, ended: true, stalled: phase == v1alpha1.RunFailed, reason: reason, message: message}
}

// giveUp ends a run whose end no cluster will report, and has its Assignment removed.
func (r *run) giveUp(phase v1alpha1.RunPhase, reason, message string) verdict {
	for i := range r.status.Steps {
		switch step := &r.status.Steps[i]; step.Phase {
		case v1alpha1.StepPending:
			step.Phase = v1alpha1.StepSkipped
		case v1alpha1.StepRunning:
			step.Phase, step.Message = v1alpha1.StepCancelled, message
		default:
		}
	}
	r.stored = nil
	return r.end(phase, reason, message)
}

func (r *run) observe() (v verdict, err error) {
	if r.world.Frozen != nil && r.status.Steps == nil {
		for _, step := range r.world.Frozen.Steps {
			r.status.Steps = append(r.status.Steps, v1alpha1.StepStatus{Name: step.Name, Phase: v1alpha1.StepPending})
		}
	}
	v = progressingWith("sent to its cluster")
	if r.stored.recalled() {
		err = r.requeue()
	} else if r.status.Cluster != "" {
		v, err = r.observeCluster(v)
	}
	switch {
	case v.ended || err != nil:
	case r.status.Cluster == "" && r.object.Spec.Cancel:
		v = r.giveUp(v1alpha1.RunCancelled, "Cancelled", "the run was cancelled before it started")
	case r.world.Frozen == nil:
		err = r.world.Problem
	}
	return v, err
}

func (r *run) observeCluster(v verdict) (verdict, error) {
	// The end that was reported for an earlier order is the end all the same.
	if r.stored != nil && r.stored.Status.Phase != "" && r.stored.Status.Phase != v1alpha1.PhaseRewound {
		if v = r.takeReport(); v.ended {
			return v, nil
		}
	}
	if r.stored == nil && r.world.Refusal != "" {
		v = refusedWith(r.world.Refusal)
	}
	from := r.status.Cluster
	cluster := r.cluster(from)
	gone := cluster == nil || cluster.Leaving
	switch {
	// An agent that refuses a run, or never gets it, neither cancels it nor times it out.
	case v.stalled && r.object.Spec.Cancel:
		return r.giveUp(v1alpha1.RunCancelled, "Cancelled", "the run was cancelled"), nil
	case v.stalled && r.overdue(0):
		return r.giveUp(v1alpha1.RunFailed, v.reason, v.message), nil
	case r.stored.Phase() == v1alpha1.PhaseRewound && r.stored.Status.Held.Revision == "":
		return r.giveUp(v1alpha1.RunFailed, reasonRewound, "it had been removed from "+from+" before the hub was restored"), nil
	case !gone && cluster.Ready:
		return v, r.considerRecall()
	}
	switch moved, err := r.failOver(); {
	case moved || err != nil:
		r.outcome.Events = append(r.outcome.Events, milestone(v1alpha1.MilestoneFailedOver, true, fmt.Sprintf("Failed over from %s to %s", from, r.status.Cluster)))
		return progressingWith("moving away from " + from), err
	case gone:
		return r.giveUp(v1alpha1.RunFailed, "ClusterLeft", from+" has left the fleet"), nil
	case r.overdue(silenceGrace):
		return r.giveUp(v1alpha1.RunFailed, "Timeout", "its timeout has passed with no word from "+from), nil
	}
	return noWordFrom(from), nil
}

func (r *run) overdue(grace time.Duration) bool {
	return r.world.Frozen != nil && r.status.StartedAt != nil && r.reached(r.status.StartedAt.Add(r.world.Frozen.Timeout(r.object)+grace))
}

func (r *run) takeReport() verdict {
	v, report := r.reported(), r.stored.Status
	var detail assignment.RunDetail
	if json.Unmarshal([]byte(report.Detail), &detail) != nil || len(detail.Steps) != len(r.status.Steps) {
		// The agent did not get as far as the run, and says why.
		v.stalled = report.Phase == v1alpha1.PhaseFailed
		return v
	}
	for i, step := range detail.Steps {
		step.Name, step.Message, step.Log = r.status.Steps[i].Name, text.Clip(step.Message, assignment.MaxStepMessage), text.Clip(step.Log, assignment.MaxLogTail)
		r.status.Steps[i] = step
	}
	if detail.Phase.Ended() {
		return r.end(detail.Phase, v.reason, v.message)
	}
	return v
}

func (r *run) intent() (v1alpha1.Order, assignment.Record, PayloadKey, error) {
	var record assignment.Record
	if r.stored == nil && r.Assignments[r.status.Cluster] != nil {
		return v1alpha1.Order{}, record, PayloadKey{}, &kinds.Problem{Reason: ReasonProgressing, Message: r.status.Cluster + " is still removing an earlier copy"}
	}
	// The hub may have stopped after it stored the run's cluster, and another resource may have taken the room since.
	if err := r.fitsQuota(); err != nil {
		return v1alpha1.Order{}, record, PayloadKey{}, err
	}
	if r.record != nil {
		record = *r.record
	} else if r.stored != nil {
		record = r.stored.Record
	}
	record.Recall = record.Recall && !r.object.Spec.Cancel
	// A Revision tells this order from a removal, where a spoke says what it holds.
	return v1alpha1.Order{State: v1alpha1.StateRun, Revision: "frozen"}, record, PayloadKey{Recall: record.Recall}, nil
}
