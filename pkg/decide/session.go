package decide

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/text"
)

// session is the singleKind of a Session.
type session struct {
	engine
	object *v1alpha1.Session
	status *v1alpha1.SessionStatus
}

// Session handles a Session that is not being deleted.
func Session(world SingleWorld, stored *v1alpha1.Session) SingleOutcome {
	object := stored.DeepCopy()
	status := &object.Status
	status.ObservedGeneration, status.Usage = object.Generation, world.usageOf(world.Assignments)
	status.Phase = cmp.Or(status.Phase, v1alpha1.SessionPending)
	s := &session{object: object, status: status, engine: engine{
		SingleWorld: world, outcome: SingleOutcome{Object: object},
		id:          v1alpha1.ResourceID{Kind: assignment.KindSession, Namespace: object.Namespace, Name: object.Name},
		clusterName: &status.Cluster, finishedAt: &status.FinishedAt, conditions: &status.Conditions, ttlAfterFinished: object.Spec.TTLAfterFinished,
	}}
	s.decide(s, string(status.Phase))
	return s.outcome
}

func (s *session) ended(reason, message string) (verdict, bool) {
	return s.end(s.status.Phase, reason, message), s.status.Phase.Ended()
}

// end also has the Session's Assignment removed.
func (s *session) end(phase v1alpha1.SessionPhase, reason, message string) verdict {
	s.status.Phase, s.stored = phase, nil
	return verdict{ready: metav1.ConditionFalse, ended: true, stalled: phase == v1alpha1.SessionFailed, reason: reason, message: message}
}

func (s *session) observe() (verdict, error) {
	s.findAssignment()
	v, timeout := s.observeCluster(), kinds.PendingTimeout(s.object)
	if !v.ended && s.status.ClaimedAt == nil && s.reached(s.object.CreationTimestamp.Add(timeout+time.Second)) {
		if ready := meta.FindStatusCondition(s.status.Conditions, v1alpha1.ConditionReady); ready != nil && s.stored == nil {
			v.message = ready.Message
		}
		v = s.end(v1alpha1.SessionFailed, assignment.ReasonPendingTimeout, fmt.Sprintf("no worker within %s: %s", timeout, v.message))
	}
	if v.ended || s.status.Pod != "" || s.stored.Phase() != v1alpha1.PhaseProgressing {
		return v, nil
	}
	// The Session waits for a worker, and would do so in vain if the pool had left its cluster.
	pool, err := s.pool(s.object.Spec.PoolName)
	if err == nil && !pool.Assignments[s.status.Cluster].Runs() {
		v = v.with(&kinds.Problem{Reason: reasonPoolNotFound, Message: fmt.Sprintf("the pool %s is no longer on %s", s.object.Spec.PoolName, s.status.Cluster)})
	}
	return v, err
}

// findAssignment finds the Assignment that runs this very Session. A Session that was restored with its status has a new UID,
// and is known by having claimed a worker. Any other Session of the same name gets a worker of its own. Two Assignments run
// only after a write whose answer was lost.
func (s *session) findAssignment() {
	claimed, cluster := s.status.ClaimedAt != nil, s.status.Cluster
	if !claimed {
		s.status.Cluster = ""
	}
	for _, name := range slices.Sorted(maps.Keys(s.Assignments)) {
		stored := s.Assignments[name]
		ours := stored.Runs() && (stored.Record.UID == s.object.UID || claimed)
		if ours && (name == cluster || s.stored == nil && !claimed) {
			s.stored, s.status.Cluster = stored, name
		}
	}
}

func (s *session) observeCluster() verdict {
	v := progressingWith("sent to its cluster")
	if s.stored == nil && s.status.ClaimedAt == nil {
		return v
	}
	switch s.stored.Phase() {
	case "":
	case v1alpha1.PhaseRewound:
		if s.stored.Status.Held.Digest == assignment.Digest(v1alpha1.Order{State: v1alpha1.StateRemove}) {
			return s.end(v1alpha1.SessionExpired, assignment.ReasonExpired, "it had ended before the hub was restored")
		}
	default:
		if v = s.takeReport(); v.ended {
			return v
		}
	}
	switch cluster := s.cluster(s.status.Cluster); {
	case cluster == nil || cluster.Leaving:
		return s.end(v1alpha1.SessionFailed, assignment.ReasonWorkerLost, s.status.Cluster+" has left the fleet")
	case cluster.Ready:
		return v
	}
	return s.unlessExpired(noWordFrom(s.status.Cluster))
}

// unlessExpired ends the Session by the hub's clock, which counts only where the spoke cannot end the Session itself.
func (s *session) unlessExpired(v verdict) verdict {
	if s.status.ExpiresAt != nil && s.reached(s.status.ExpiresAt.Time) {
		return s.end(v1alpha1.SessionExpired, assignment.ReasonExpired, "its ttl has passed")
	}
	return v
}

func (s *session) takeReport() verdict {
	v, report := s.reported(), s.stored.Status
	state, readable := sessionStateOf(report)
	switch {
	case !readable:
		// The agent did not get as far as the Session, and says why.
		v.stalled = report.Phase == v1alpha1.PhaseFailed
		return s.unlessExpired(v)
	case s.status.ClaimedAt != nil && !s.status.ClaimedAt.Equal(state.ClaimedAt):
		return s.end(v1alpha1.SessionFailed, assignment.ReasonWorkerLost, s.status.Cluster+" no longer knows its worker")
	case state.LostWorkers > s.status.LostWorkers && !state.Phase.Ended():
		s.warn("WorkerReplaced", fmt.Sprintf("The worker %s was lost with all that was in it; a fresh one takes its place", s.status.Pod))
	}
	s.status.SessionState = state
	if state.Phase.Ended() {
		return s.end(state.Phase, v.reason, v.message)
	}
	if report.Phase == v1alpha1.PhaseReady {
		v = verdict{ready: metav1.ConditionTrue, reason: reasonReady, message: "active on " + s.status.Cluster}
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

func (s *session) intent() (v1alpha1.Order, assignment.Record, PayloadKey, error) {
	order, key := v1alpha1.Order{State: v1alpha1.StateRun}, PayloadKey{UID: s.object.UID}
	var err error
	if stored := s.stored; stored != nil {
		// The files are read only once: their Secrets may be gone by the time that the ttl is changed.
		key = PayloadKey{UID: cmp.Or(stored.Record.UID, key.UID), SameFiles: stored.Spec.Payload != nil && !stored.partsLost()}
		// The worker has a later spec, and the ttl of this one could end it.
		if s.status.ClaimedAt != nil && stored.Phase() == v1alpha1.PhaseRewound &&
			stored.Status.Held.Digest != stored.digest && stored.Record.Generation == s.object.Generation {
			err = &kinds.Problem{Reason: reasonRewound, Message: s.status.Cluster + " holds a later spec than the hub knows, as after a restore of the hub, " +
				"and keeps to it; any edit of the Session overrules it"}
		}
	}
	return order, assignment.Record{UID: key.UID, Pool: s.object.Spec.PoolName}, key, err
}

// TidySession is Tidy for a Session that is gone. If the Session still runs, it keeps running until it ends.
func (s *Situation) TidySession() []Change {
	over := maps.Clone(s.Assignments)
	maps.DeleteFunc(over, func(name string, stored *Assignment) bool {
		state, _ := sessionStateOf(stored.Status)
		cluster := s.cluster(name)
		return stored.Runs() && !state.Phase.Ended() && (cluster == nil || !cluster.Leaving)
	})
	return s.remove(over, removalOfSingle(assignment.KindSession)).Changes
}
