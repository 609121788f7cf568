package decide

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/decide/placement"
	"nave.dev/nave/pkg/text"
)

// SessionWorld is all that a decision on a Session depends on. A Session goes to one cluster and ends there, so it has
// no revisions, no stages and no failover.
type SessionWorld struct {
	// Session is the caller's own copy: Session writes the new status into it.
	Session     *v1alpha1.Session
	Clusters    []*placement.Cluster
	Assignments map[string]*Assignment
	Now         time.Time

	// Offer and Sources are called only for a Session that has to be placed, or rendered.
	Offer   func() (Offer, error)
	Sources func() ([]*unstructured.Unstructured, error)
}

// SessionOutcome is what to do, in this order: store the status if it has Ended, make the Changes, store the status.
type SessionOutcome struct {
	Changes []Change
	Events  []kinds.Event
	// Discard says that the Session has outstayed its ttlAfterFinished.
	Discard   bool
	RecheckAt time.Time
}

type sessionPass struct {
	SessionWorld
	timer
	id      v1alpha1.ResourceID
	status  *v1alpha1.SessionStatus
	outcome SessionOutcome
	// stored is the Assignment that runs the Session, or nil.
	stored *Assignment
}

// Session handles a Session that is not being deleted. Its error is one that trying again may mend.
func Session(world SessionWorld) (SessionOutcome, error) {
	p := &sessionPass{SessionWorld: world, timer: timer{now: world.Now}, status: &world.Session.Status}
	p.id = v1alpha1.ResourceID{Kind: assignment.KindSession, Namespace: world.Session.Namespace, Name: world.Session.Name}
	p.status.ObservedGeneration, p.status.Usage = p.Session.Generation, usageOf(p.Clusters, p.Assignments)
	var v verdict
	if p.status.Phase.Ended() {
		v = p.epitaph()
	} else {
		var err error
		if v, err = p.advance(); err != nil {
			return SessionOutcome{}, err
		}
	}
	others := maps.Clone(p.Assignments)
	if p.status.Phase.Ended() {
		p.status.FinishedAt = cmp.Or(p.status.FinishedAt, new(metav1.NewTime(p.Now).Rfc3339Copy()))
		if kept := p.Session.Spec.TTLAfterFinished; kept != nil {
			p.outcome.Discard = p.reached(p.status.FinishedAt.Add(kept.Duration))
		}
	} else if p.stored != nil {
		delete(others, p.status.Cluster)
	}
	ending, _ := End(p.Clusters, others, v1alpha1.Order{State: v1alpha1.StateRemove})
	p.outcome.Changes = append(p.outcome.Changes, ending...)

	c := conditions{list: &p.status.Conditions, generation: p.Session.Generation, now: p.Now}
	c.sayAll(v)
	p.outcome.RecheckAt = p.at
	return p.outcome, nil
}

// epitaph repeats why the Session has ended.
func (p *sessionPass) epitaph() verdict {
	reason, message := lastWord(p.status.Conditions, string(p.status.Phase))
	return p.end(p.status.Phase, reason, message)
}

func (p *sessionPass) end(phase v1alpha1.SessionPhase, reason, message string) verdict {
	p.status.Phase = phase
	return verdict{ready: metav1.ConditionFalse, ended: true, stalled: phase == v1alpha1.SessionFailed, reason: reason, message: message}
}

func (p *sessionPass) advance() (verdict, error) {
	p.status.Phase = cmp.Or(p.status.Phase, v1alpha1.SessionPending)
	for _, name := range slices.Sorted(maps.Keys(p.Assignments)) {
		// There are two only after a write whose answer was lost. A Session that was restored with its status has a new
		// UID, and is known by its claim. Any other namesake gets a worker of its own.
		stored := p.Assignments[name]
		ours := stored.Runs() && (stored.Record.UID == p.Session.UID || p.status.ClaimedAt != nil)
		if ours && (name == p.status.Cluster || p.stored == nil && p.status.ClaimedAt == nil) {
			p.stored = stored
		}
	}
	if p.stored != nil {
		p.status.Cluster = p.stored.Cluster()
	}
	v := p.observe()
	if !v.ended && p.status.ClaimedAt == nil && p.reached(p.Session.CreationTimestamp.Add(kinds.PendingTimeout(p.Session)+time.Second)) {
		if ready := meta.FindStatusCondition(p.status.Conditions, v1alpha1.ConditionReady); ready != nil && p.stored == nil {
			v.message = ready.Message
		}
		v = p.end(v1alpha1.SessionFailed, assignment.ReasonPendingTimeout, fmt.Sprintf("no worker within %s: %s", kinds.PendingTimeout(p.Session), v.message))
	}
	if v.ended {
		return v, nil
	}
	err := p.order()
	if err == nil && p.status.Pod == "" && p.stored.Phase() == v1alpha1.PhaseProgressing {
		err = p.checkPool()
	}
	if problem, is := errors.AsType[*kinds.Problem](err); is {
		v.stalled, v.reason, v.message, err = problem.Reason != ReasonProgressing, problem.Reason, problem.Message, nil
	}
	return v, err
}

// observe takes in what is known of the Session's cluster.
func (p *sessionPass) observe() verdict {
	v := verdict{ready: metav1.ConditionFalse, reason: ReasonProgressing, message: "sent to its cluster"}
	if p.stored == nil && p.status.ClaimedAt == nil {
		p.status.Cluster = ""
		return v
	}
	switch p.stored.Phase() {
	case "":
	case v1alpha1.PhaseRewound:
		if p.stored.Status.Held.Digest == assignment.Digest(v1alpha1.Order{State: v1alpha1.StateRemove}) {
			return p.end(v1alpha1.SessionExpired, assignment.ReasonExpired, "it had ended before the hub was restored")
		}
	default:
		if v = p.takeReport(); v.ended {
			return v
		}
	}
	switch cluster := clusterNamed(p.Clusters, p.status.Cluster); {
	case cluster == nil || cluster.Leaving:
		return p.end(v1alpha1.SessionFailed, assignment.ReasonWorkerLost, p.status.Cluster+" has left the fleet")
	case cluster.Ready:
		return v
	case p.overdue():
		return p.end(v1alpha1.SessionExpired, assignment.ReasonExpired, "its ttl has passed")
	}
	return verdict{ready: metav1.ConditionUnknown, reason: reasonClusterUnknown, message: "no word from " + p.status.Cluster}
}

// overdue goes by the hub's clock, which counts only where the spoke's cannot.
func (p *sessionPass) overdue() bool {
	return p.status.ExpiresAt != nil && p.reached(p.status.ExpiresAt.Time)
}

// checkPool returns a Problem if the pool that the Session waits for is no longer on its cluster.
func (p *sessionPass) checkPool() error {
	offer, err := p.Offer()
	if err != nil || offer.Shares[p.status.Cluster].Runs() {
		return err
	}
	return &kinds.Problem{Reason: reasonPoolNotFound, Message: fmt.Sprintf("the pool %s is no longer on %s", p.Session.Spec.PoolName, p.status.Cluster)}
}

func (p *sessionPass) takeReport() verdict {
	report := p.stored.Status
	v := verdict{ready: metav1.ConditionFalse, reason: cmp.Or(report.Reason, ReasonProgressing), message: p.status.Cluster + ": " + report.Message}
	state, readable := sessionStateOf(report)
	switch {
	case !readable:
		// The agent did not get as far as the Session, and says why.
		if v.stalled = report.Phase == v1alpha1.PhaseFailed; p.overdue() {
			return p.end(v1alpha1.SessionExpired, assignment.ReasonExpired, "its ttl has passed")
		}
		return v
	case p.status.ClaimedAt != nil && !p.status.ClaimedAt.Equal(state.ClaimedAt):
		return p.end(v1alpha1.SessionFailed, assignment.ReasonWorkerLost, p.status.Cluster+" no longer knows its worker")
	case state.LostWorkers > p.status.LostWorkers && !state.Phase.Ended():
		p.outcome.Events = append(p.outcome.Events, kinds.Event{Warning: true, Reason: "WorkerReplaced",
			Message: fmt.Sprintf("The worker %s was lost with all that was in it; a fresh one takes its place", p.status.Pod)})
	}
	if p.status.SessionState = state; state.Phase.Ended() {
		return p.end(state.Phase, v.reason, v.message)
	}
	if report.Phase == v1alpha1.PhaseReady {
		v = verdict{ready: metav1.ConditionTrue, reason: reasonReady, message: "active on " + p.status.Cluster}
		if state.LostWorkers > 0 {
			v.message += ", in a fresh worker after " + text.Count(state.LostWorkers, "lost one")
		}
	}
	return v
}

func sessionStateOf(report v1alpha1.AssignmentStatus) (state v1alpha1.SessionState, readable bool) {
	readable = json.Unmarshal([]byte(report.Detail), &state) == nil &&
		(state.Phase == v1alpha1.SessionPending || state.Phase == v1alpha1.SessionActive || state.Phase.Ended())
	state.Pod = text.Clip(state.Pod, 253)
	return state, readable
}

// order makes the Session's cluster hold its present spec. It chooses that cluster if no worker has been claimed.
func (p *sessionPass) order() error {
	order, record := v1alpha1.Order{State: v1alpha1.StateRun}, Record{UID: p.Session.UID, Pool: p.Session.Spec.PoolName, Generation: p.Session.Generation}
	if p.outdated() {
		return &kinds.Problem{Reason: reasonRewound, Message: p.status.Cluster + " holds a later spec than the hub knows, as after a restore of the hub, " +
			"and keeps to it; any edit of the Session overrules it"}
	}
	var sealed assignment.Encoded
	if p.stored != nil {
		record.UID = cmp.Or(p.stored.Record.UID, record.UID)
	}
	if p.stored != nil && p.stored.Record.Generation == record.Generation && p.stored.Status.Reason != assignment.ReasonPartUnreadable {
		order = p.stored.Spec.Order
	} else {
		var err error
		if sealed, err = p.render(record.UID); err != nil {
			return err
		}
		order.Payload = &sealed.Payload
	}
	if p.status.Cluster == "" {
		offer, err := p.Offer()
		if err != nil {
			return err
		}
		if p.status.Cluster, err = offer.choose(p.SessionWorld); err != nil {
			return err
		}
	}
	if p.stored == nil && p.Assignments[p.status.Cluster] != nil {
		return nil
	}
	p.outcome.Changes = append(p.outcome.Changes, deliver(p.id, p.status.Cluster, p.stored, order, record, sealed.Parts)...)
	return nil
}

// outdated reports whether the spec is one that the Session's worker has left behind. Its ttl could end that worker.
func (p *sessionPass) outdated() bool {
	return p.status.ClaimedAt != nil && p.stored.Phase() == v1alpha1.PhaseRewound &&
		p.stored.Status.Held.Digest != p.stored.digest && p.stored.Record.Generation == p.Session.Generation
}

// render reads the files once: their Secrets may be gone by the time that the ttl is changed.
func (p *sessionPass) render(uid types.UID) (assignment.Encoded, error) {
	session := *p.Session
	session.UID = uid
	content, holder := assignment.Content{Spec: kinds.SessionSpec(&session)}, assignment.SharesOf(p.id)
	sealed, err := assignment.Encode(holder, content)
	switch {
	case err != nil || len(sealed.Parts) > 0:
		return sealed, &kinds.Problem{Reason: kinds.ReasonInvalidSpec, Message: "command and env are over the limit of 128 KiB"}
	case p.stored != nil && p.stored.Spec.Payload != nil && p.stored.Status.Reason != assignment.ReasonPartUnreadable:
		sealed.Payload.Parts = p.stored.Spec.Payload.Parts
		return sealed, nil
	}
	found, err := p.Sources()
	if err == nil {
		content.Objects, err = kinds.SessionFiles(p.Session, found)
	}
	if err != nil {
		return sealed, err
	}
	return assignment.Encode(holder, content)
}

// TidySession looks after the Assignments of a Session that is gone. One that runs keeps running until it ends.
func TidySession(clusters []*placement.Cluster, assignments map[string]*Assignment) []Change {
	over := maps.Clone(assignments)
	maps.DeleteFunc(over, func(name string, stored *Assignment) bool {
		state, _ := sessionStateOf(stored.Status)
		cluster := clusterNamed(clusters, name)
		return stored.Runs() && !state.Phase.Ended() && (cluster == nil || !cluster.Leaving)
	})
	changes, _ := End(clusters, over, v1alpha1.Order{State: v1alpha1.StateRemove})
	return changes
}
