package decide

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/decide/placement"
	"nave.dev/nave/pkg/schedule"
)

// SingleWorld is what the decision on single-cluster work depends on. Such work, a Session or a run, goes to one cluster and
// ends there, so it has no revisions, stages or shares.
type SingleWorld struct {
	Situation
	// Pools, which has all those that the work names, and Payloads are loaded once a decision has found them missing.
	Pools    map[string]Pool
	Payloads map[PayloadKey]Loaded[assignment.Encoded]
}

// PayloadKey is what a payload depends on, besides the resource.
type PayloadKey struct {
	// UID is the one by which the spoke knows a Session. SameFiles says that the Session's files were sent before.
	UID       types.UID
	SameFiles bool
	// Recall asks the spoke to give a run back.
	Recall bool
}

// Loaded is a value that was missing, or the Problem with loading it.
type Loaded[T any] struct {
	Value   T
	Problem *kinds.Problem
}

// SingleOutcome is what to do: first carry out the Actions, and then store the status.
type SingleOutcome struct {
	Actions
	// Object is a copy of the Session or run, with the new status. A missing payload is to be rendered from it.
	Object kinds.Object
	// Progressing says that the status tells of nothing but progress, so that it may wait a moment for better news.
	Progressing bool
	// Discard says that the resource has outstayed its ttlAfterFinished.
	Discard bool
}

// singleKind is what differs between the kinds of single-cluster work. An error is a Problem, or errMissing.
type singleKind interface {
	// observe takes in what is known of the work's cluster, if it has one. It may end the work, or take it off that cluster.
	observe() (verdict, error)
	// choose gives a cluster to work that has none.
	choose() error
	// intent returns the order, without a payload, and the record that the work's Assignment should have.
	intent() (v1alpha1.Order, assignment.Record, PayloadKey, error)
	// ended returns the verdict on work that has ended, given the reason and the message.
	ended(reason, message string) (_ verdict, has bool)
}

// errMissing stops a decision that has noted something in Missing.
var errMissing = errors.New("an input is missing")

// engine is the state machine of single-cluster work.
type engine struct {
	SingleWorld
	id      v1alpha1.ResourceID
	outcome SingleOutcome
	// stored is the Assignment that runs the work, or nil. The work's other Assignments are removed.
	stored *Assignment

	// These point into the status of the outcome's object.
	clusterName *string
	finishedAt  **metav1.Time
	conditions  *[]metav1.Condition
	// ttlAfterFinished may be nil.
	ttlAfterFinished *metav1.Duration
}

// decide takes the work one step further, and returns the verdict that it has put into the conditions.
func (e *engine) decide(kind singleKind, phase string) verdict {
	reason, message := phase, ""
	if ready := meta.FindStatusCondition(*e.conditions, v1alpha1.ConditionReady); ready != nil {
		reason, message = ready.Reason, ready.Message
	}
	v, hadEnded := kind.ended(reason, message)
	if !hadEnded {
		v = e.advance(kind)
	}
	others := maps.Clone(e.Assignments)
	if e.stored != nil {
		delete(others, *e.clusterName)
		e.outcome.add(tidy(e.cluster(*e.clusterName), e.stored, false))
	}
	e.outcome.Changes = append(e.outcome.Changes, e.remove(others, removalOfSingle(e.id.Kind)).Changes...)
	if v.ended {
		*e.finishedAt = cmp.Or(*e.finishedAt, e.timestamp())
		e.outcome.Discard = e.ttlAfterFinished != nil && e.reached((*e.finishedAt).Add(e.ttlAfterFinished.Duration))
	}
	// Work whose Assignment went before its end was stored would start again.
	e.outcome.Durable, e.outcome.Progressing = v.ended, v.reason == ReasonProgressing
	conditions{list: e.conditions, generation: e.outcome.Object.GetGeneration(), now: e.Now}.sayAll(v)
	return v
}

func (e *engine) advance(kind singleKind) verdict {
	v, err := kind.observe()
	if err == nil && !v.ended && *e.clusterName == "" {
		err = kind.choose()
	}
	if err == nil && !v.ended {
		err = e.send(kind)
	}
	if problem := kinds.AsProblem(err); problem != nil {
		return v.with(problem)
	}
	return v
}

// with puts a Problem into a verdict. Work that only waits for its turn, for room or for an approval is not stalled.
func (v verdict) with(problem *kinds.Problem) verdict {
	waits := EndsByItself(problem.Reason) || slices.Contains([]string{
		ReasonProgressing, reasonQueued, reasonSuspended, placement.ReasonNoCapacity, string(v1alpha1.HoldQuotaExceeded), string(v1alpha1.HoldAwaitingApproval),
	}, problem.Reason)
	v.stalled, v.reason, v.message = !waits, problem.Reason, problem.Message
	return v
}

// send makes the work's cluster hold its present spec. It asks for a new payload only if the stored one is out of date or lost.
func (e *engine) send(kind singleKind) error {
	order, record, key, err := kind.intent()
	if err != nil {
		return err
	}
	if e.stored == nil && e.Assignments[*e.clusterName] != nil {
		// The cluster is still removing an earlier copy.
		return nil
	}
	record.Generation = e.outcome.Object.GetGeneration()
	var encoded assignment.Encoded
	if e.stored != nil {
		order = e.stored.Spec.Order
	}
	if e.stored == nil || e.stored.partsLost() || record.Generation != e.stored.Record.Generation || record.Recall != e.stored.Record.Recall {
		if encoded, err = e.payload(key); err != nil {
			return err
		}
		if key.SameFiles {
			encoded.Payload.Parts = order.Payload.Parts
		}
		order.Payload = &encoded.Payload
	}
	e.outcome.add(withParts(write(e.id, *e.clusterName, e.stored, order, record, true), *e.clusterName, e.stored, encoded.Parts))
	return nil
}

func (e *engine) payload(key PayloadKey) (assignment.Encoded, error) {
	loaded, has := e.Payloads[key]
	switch {
	case !has:
		e.outcome.Missing.Payload = &key
		return loaded.Value, errMissing
	case loaded.Problem != nil:
		return loaded.Value, loaded.Problem
	}
	return loaded.Value, nil
}

// reported starts the verdict on the report of the work's cluster.
func (e *engine) reported() verdict {
	report := e.stored.Status
	return verdict{ready: metav1.ConditionFalse, reason: cmp.Or(report.Reason, ReasonProgressing), message: *e.clusterName + ": " + report.Message}
}

func progressingWith(message string) verdict {
	return verdict{ready: metav1.ConditionFalse, reason: ReasonProgressing, message: message}
}

func noWordFrom(clusters string) verdict {
	return verdict{ready: metav1.ConditionUnknown, reason: reasonClusterUnknown, message: "no word from " + clusters}
}

func (e *engine) warn(reason, message string) {
	e.outcome.Events = append(e.outcome.Events, kinds.Event{Warning: true, Reason: reason, Message: message})
}

// reached reports whether a time has come, and otherwise asks for another decision then.
func (e *engine) reached(at time.Time) bool {
	return schedule.Reached(&e.outcome.RecheckAt, at, e.Now)
}

func (e *engine) timestamp() *metav1.Time {
	return new(metav1.NewTime(e.Now).Rfc3339Copy())
}
