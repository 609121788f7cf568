package decide_test

import (
	"encoding/json"
	"reflect"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide"
	"nave.dev/nave/pkg/decide/kinds"
)

// single is a fleet with a Session or a run, and the pool p on all its clusters.
type single struct {
	*fleet
	pool    *fleet
	session *v1alpha1.Session
	run     *v1alpha1.WorkflowRun
	frozen  *assignment.Frozen
	turn    bool
	outcome decide.SingleOutcome
}

func newSingle(t *testing.T) *single {
	metadata := metav1.ObjectMeta{Namespace: "team", Name: "a", UID: "one", Generation: 1, CreationTimestamp: metav1.NewTime(epoch)}
	s := &single{
		fleet: newFleet(t, "eu", "us"), pool: newFleet(t, "eu", "us"), turn: true,
		session: &v1alpha1.Session{ObjectMeta: metadata, Spec: v1alpha1.SessionSpec{PoolName: "p"}},
		run:     &v1alpha1.WorkflowRun{ObjectMeta: metadata},
		frozen:  &assignment.Frozen{Steps: []assignment.Step{{Name: "only", Template: &corev1.PodTemplateSpec{}}}},
	}
	s.frozen.Settings.Placement = &v1alpha1.SinglePlacement{Prefer: []v1alpha1.WeightedMatch{{Weight: 1, Match: v1alpha1.Match{Clusters: []string{"eu"}}}}}
	s.pool.apply("workerpool", "maxWorkers: 4, template: {spec: {containers: [{name: c, image: v1}]}}")
	s.pool.rest()
	s.idle("eu", 1)
	return s
}

func detail[T any](value T) string {
	encoded, _ := json.Marshal(value)
	return string(encoded)
}

func (s *single) idle(cluster string, workers int32) {
	counts := assignment.PoolDetail{WorkerCounts: v1alpha1.WorkerCounts{Idle: workers}, MaxWorkers: 4}
	s.pool.report(cluster, v1alpha1.AssignmentStatus{Phase: v1alpha1.PhaseReady, Detail: detail(counts)})
}

// settle decides until nothing is missing, stores the outcome, and describes its writes.
func (s *single) settle(stored kinds.Object, decideNow func(decide.RunWorld) decide.SingleOutcome, render func(decide.PayloadKey) (assignment.Encoded, error)) string {
	s.t.Helper()
	world := decide.RunWorld{Frozen: s.frozen, SingleWorld: decide.SingleWorld{Situation: s.Situation, Payloads: map[decide.PayloadKey]decide.Loaded[assignment.Encoded]{}}}
	before := stored.DeepCopyObject()
	for s.outcome = decideNow(world); s.outcome.Missing.Any(); s.outcome = decideNow(world) {
		switch missing := s.outcome.Missing; {
		case missing.Pools:
			world.Pools = map[string]decide.Pool{"p": {Resource: s.pool.Resource, Assignments: s.pool.Assignments}}
		case missing.Turn:
			world.Turn = &s.turn
		case missing.Steps:
			world.Steps = &decide.Loaded[*assignment.Frozen]{Value: s.frozen}
		default:
			encoded, err := render(*missing.Payload)
			world.Payloads[*missing.Payload] = decide.Loaded[assignment.Encoded]{Value: encoded, Problem: kinds.AsProblem(err)}
		}
	}
	if !reflect.DeepEqual(before, stored) {
		s.t.Error("the decision has changed its input")
	}
	return s.write(s.outcome.Changes)
}

func (s *single) stepSession() string {
	writes := s.settle(s.session,
		func(world decide.RunWorld) decide.SingleOutcome { return decide.Session(world.SingleWorld, s.session) },
		func(key decide.PayloadKey) (assignment.Encoded, error) {
			return kinds.RenderSession(s.session, key.UID, nil)
		})
	s.session = s.outcome.Object.(*v1alpha1.Session)
	return writes
}

func (s *single) stepRun() string {
	writes := s.settle(s.run,
		func(world decide.RunWorld) decide.SingleOutcome { return decide.Run(world, s.run) },
		func(key decide.PayloadKey) (assignment.Encoded, error) {
			return kinds.RenderRun(s.frozen, s.run, key.Recall)
		})
	s.run = s.outcome.Object.(*v1alpha1.WorkflowRun)
	return writes
}

// reportSession sends the Session to eu if it is nowhere yet, and has eu report a phase.
func (s *single) reportSession(phase v1alpha1.SessionPhase) {
	s.stepSession()
	state := v1alpha1.SessionState{Phase: phase, Pod: "worker", ClaimedAt: &metav1.Time{Time: epoch}, ExpiresAt: &metav1.Time{Time: epoch.Add(time.Hour)}}
	s.report("eu", v1alpha1.AssignmentStatus{Phase: v1alpha1.PhaseReady, Reason: string(phase), Detail: detail(state)})
}

func (s *single) activate() {
	s.reportSession(v1alpha1.SessionActive)
	s.stepSession()
}

type singleCase struct {
	before func(*single)
	// status is the phase and the verdict, and says if the status has to be stored before the writes.
	writes, status string
}

func TestWhatTheHubDoesAboutASession(t *testing.T) {
	for name, tc := range map[string]singleCase{
		"it goes where a worker is idle":  {func(*single) {}, "eu Run", "Pending False Progressing"},
		"more idle workers attract it":    {func(s *single) { s.idle("us", 3) }, "us Run", "Pending False Progressing"},
		"a silent cluster is passed over": {func(s *single) { s.silence("eu") }, "us Run", "Pending False Progressing"},
		"there is no pool":                {func(s *single) { s.pool.Resource = nil }, "", "Pending False PoolNotFound stalled"},
		"it waits too long":               {func(s *single) { s.stepSession(); s.Now = epoch.Add(time.Hour) }, "eu Remove", "Failed False PendingTimeout stalled first"},
		"it has a worker":                 {func(s *single) { s.reportSession(v1alpha1.SessionActive) }, "", "Active True Ready"},
		"its spec is edited": {func(s *single) {
			s.activate()
			s.session.Generation, s.session.Spec.TTL = 2, &metav1.Duration{Duration: time.Minute}
		}, "eu Run", "Active True Ready"},
		"it expires":                     {func(s *single) { s.reportSession(v1alpha1.SessionExpired) }, "eu Remove", "Expired False Expired first"},
		"its cluster falls silent":       {func(s *single) { s.activate(); s.silence("eu") }, "", "Active Unknown ClusterUnknown"},
		"its ttl passes in that silence": {func(s *single) { s.activate(); s.silence("eu"); s.Now = epoch.Add(2 * time.Hour) }, "eu Remove", "Expired False Expired first"},
		"its cluster leaves":             {func(s *single) { s.activate(); s.leave("eu") }, "eu Remove", "Failed False WorkerLost stalled first"},
		"it is restored with a new UID":  {func(s *single) { s.activate(); s.session.UID = "two" }, "", "Active True Ready"},
		"its worker has a later spec":    {func(s *single) { s.activate(); s.refuse("eu") }, "", "Active False Rewound stalled"},
		"a namesake gets its own worker": {func(s *single) { s.activate(); s.session.UID, s.session.Status = "two", v1alpha1.SessionStatus{} }, "us Run, eu Remove", "Pending False Progressing"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSingle(t)
			tc.before(s)
			s.want("writes", s.stepSession(), tc.writes)
			s.want("status", string(s.session.Status.Phase)+" "+verdict(s.session.Status.Conditions)+flag(s.outcome.Durable, " first"), tc.status)
		})
	}
}

func TestWhatTheHubDoesAboutARun(t *testing.T) {
	succeed := func(s *single) {
		s.stepRun()
		ended := assignment.RunDetail{Phase: v1alpha1.RunSucceeded, Steps: []v1alpha1.StepStatus{{Phase: v1alpha1.StepSucceeded}}}
		s.report("eu", v1alpha1.AssignmentStatus{Phase: v1alpha1.PhaseReady, Detail: detail(ended)})
	}
	for name, tc := range map[string]singleCase{
		"its cluster is stored first":   {func(*single) {}, "eu Run", "Running False Progressing first"},
		"it waits for its turn":         {func(s *single) { s.turn = false }, "", "Queued False Queued"},
		"it is suspended":               {func(s *single) { s.run.Spec.Suspend = true }, "", "Queued False Suspended"},
		"it is cancelled in the queue":  {func(s *single) { s.run.Spec.Cancel = true }, "", "Cancelled False Cancelled first"},
		"it goes where its pool is":     {func(s *single) { s.frozen.Steps[0].Pool = "p"; delete(s.pool.Assignments, "eu") }, "us Run", "Running False Progressing first"},
		"its pool does not exist":       {func(s *single) { s.frozen.Steps[0].Pool = "q" }, "", "Queued False PoolNotFound stalled"},
		"it stays after its end":        {succeed, "", "Succeeded True Succeeded first"},
		"its cluster falls silent":      {func(s *single) { s.stepRun(); s.silence("eu") }, "", "Running Unknown ClusterUnknown"},
		"it times out in that silence":  {func(s *single) { s.stepRun(); s.silence("eu"); s.Now = epoch.Add(25 * time.Hour) }, "eu Remove all", "Failed False Timeout stalled first"},
		"its cluster leaves":            {func(s *single) { s.stepRun(); s.leave("eu") }, "eu Remove all", "Failed False ClusterLeft stalled first"},
		"it is restored with no status": {func(s *single) { s.stepRun(); s.run.Status, s.turn = v1alpha1.WorkflowRunStatus{}, false }, "", "Running False Progressing first"},
		"its cluster gives it back": {func(s *single) {
			s.stepRun()
			s.turn = false
			s.report("eu", v1alpha1.AssignmentStatus{Phase: v1alpha1.PhaseFailed, Reason: assignment.ReasonRecalled})
		}, "us Run, eu Remove all", "Running False Progressing first"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSingle(t)
			tc.before(s)
			s.want("writes", s.stepRun(), tc.writes)
			s.want("status", string(s.run.Status.Phase)+" "+verdict(s.run.Status.Conditions)+flag(s.outcome.Durable, " first"), tc.status)
		})
	}
}

func TestEndedWorkIsDiscardedAfterItsTTL(t *testing.T) {
	s := newSingle(t)
	s.run.Spec.Cancel, s.frozen.Settings.TTLAfterFinished = true, &metav1.Duration{Duration: time.Minute}
	s.stepRun()
	if s.outcome.Discard || !s.outcome.RecheckAt.Equal(epoch.Add(time.Minute)) {
		t.Errorf("at its end, got %+v", s.outcome)
	}
	s.Now = s.outcome.RecheckAt
	s.stepRun()
	if !s.outcome.Discard || len(s.outcome.Events) > 0 {
		t.Errorf("a minute later, got %+v", s.outcome)
	}
}

func TestASessionThatIsGoneRunsUntilItEndsAndADeletedOneIsRemoved(t *testing.T) {
	s := newSingle(t)
	s.activate()
	s.want("gone while active", s.write(s.TidySession()), "")
	s.reportSession(v1alpha1.SessionExpired)
	s.want("gone and expired", s.write(s.TidySession()), "eu Remove")
	for uninstalling, want := range map[bool]string{false: "eu Remove", true: "eu Release"} {
		s = newSingle(t)
		s.activate()
		s.want("deleted", s.write(decide.DeleteSingle(s.Situation, assignment.KindSession, uninstalling).Changes), want)
	}
}
