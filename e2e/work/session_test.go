package work_test

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/hack/testbed"
)

func TestSessionsGoWhereAWorkerIsIdleAndThenWhereThereIsRoom(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	s.Apply(flow.Pool("{}", 2, 2, flow.Pods("shell:1"), "overrides: [{clusters: ["+eu+"], merge: {minIdle: 0}}]"))
	s.AwaitReady("workerpool/shells")
	s.AwaitWorkers("shells", counts{Idle: 2})
	var all []string
	for i := range 4 {
		all = append(all, flow.Session(fmt.Sprint("debug", i), "placement: {prefer: [{clusters: ["+eu+"], weight: 1}]}"))
	}
	s.Apply(all[0])
	rig.Must(t, rig.Equal(us, s.AwaitSession("debug0", v1alpha1.SessionActive).Status.Cluster))
	s.Apply(flow.Documents(all...))
	s.AwaitWorkers("shells", counts{Claimed: 4})
}

func TestTheQueueIsServedOldestFirstAcrossARestartUntilItsTimeout(t *testing.T) {
	s := warm(t, 1, 1)
	first := open(s, "first")
	// The names run against the order of arrival, which only the times of creation can then give.
	for i, name := range []string{"z-second", "y-third"} {
		s.Apply(flow.Session(name))
		s.AwaitWorkers("shells", counts{Claimed: 1, Waiting: int32(i + 1)})
		s.AwaitHeartbeats(eu, 3)
	}
	s.Apply(flow.Session("hasty", "pendingTimeout: 1s"))
	s.AwaitSession("hasty", v1alpha1.SessionFailed, "PendingTimeout", "no worker within 1s")

	start := s.Stop(eu)
	s.Kubectl("delete", "session", "first", "--wait=false")
	start()
	second := s.AwaitSession("z-second", v1alpha1.SessionActive)
	s.AwaitSession("y-third", v1alpha1.SessionPending, "waiting for a worker")
	rig.Must(t, rig.Expect(second.Status.Pod != first.Status.Pod, "%s was used twice", first.Status.Pod))
}

func TestASessionExpiresWithTheHubDown(t *testing.T) {
	s := warm(t, 1, 5)
	session := open(s, "debug", "ttl: 4s", "ttlAfterFinished: 3s")
	start := s.Stop(testbed.Hub)
	s.On(eu).AwaitGone(session.Status.Pod, &corev1.Pod{})
	start()
	s.AwaitSession("debug", v1alpha1.SessionExpired, "ttl")
	s.AwaitGone("debug", &v1alpha1.Session{})
}

func TestTheTTLCanChangeAndAnEndedSessionStaysEnded(t *testing.T) {
	t.Parallel()
	s := warm(t, 1, 5)
	before := open(s, "debug").Status
	after := open(s, "debug", "ttl: 2h")
	after = rig.Await(s, after.Name, func(session *v1alpha1.Session) error {
		return rig.Equal(2, session.Status.ExpiresAt.Sub(before.ClaimedAt.Time).Hours())
	})
	rig.Must(t, rig.Equal(before.Pod, after.Status.Pod))

	s.Apply(flow.Session("debug", "ttl: 1s"))
	s.AwaitSession("debug", v1alpha1.SessionExpired)
	s.Apply(flow.Session("debug", "ttl: 3h"))
	s.AwaitSession("debug", v1alpha1.SessionExpired)
	s.AwaitWorkers("shells", counts{Idle: 1})
	_, err := s.TryNave("", "shell", "debug")
	rig.Must(t, rig.Fails(err, "has ended", "ttl"))
}

func TestALostWorkerFailsItsSessionOrIsReplacedAndSaidSo(t *testing.T) {
	t.Parallel()
	s := warm(t, 1, 5)
	plain, sturdy := open(s, "plain"), open(s, "sturdy", "replaceWorker: true")
	s.On(eu).Kubectl("delete", "pod", plain.Status.Pod, sturdy.Status.Pod)
	s.AwaitSession("plain", v1alpha1.SessionFailed, "WorkerLost", plain.Status.Pod)
	replaced := s.AwaitSession("sturdy", v1alpha1.SessionActive, "fresh worker").Status
	rig.Must(t, rig.Expect(replaced.Pod != sturdy.Status.Pod && replaced.LostWorkers == 1 && replaced.ExpiresAt.Equal(sturdy.Status.ExpiresAt), "got %+v", replaced))
	s.AwaitEvents("WorkerReplaced", sturdy.Status.Pod)
}

func TestASessionSaysWhatItLacksAndStartsOnceThatComes(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	_, err := s.TryNave("", "shell", "--pool", "shells")
	rig.Must(t, rig.Fails(err, "there is no WorkerPool shells"))
	s.Apply(flow.Documents(flow.Session("early"), flow.Session("keyed", "files: [{secretName: key, key: config, path: /key}]")))
	s.AwaitSession("early", v1alpha1.SessionPending, "PoolNotFound")
	s.AwaitSession("keyed", v1alpha1.SessionPending, "no Secret key")
	s.Apply(flow.Documents("{apiVersion: v1, kind: Secret, metadata: {name: key}, stringData: {other: value}}", flow.Pool(flow.On(eu), 0, 5, flow.Pods("shell:1"))))
	s.AwaitSession("early", v1alpha1.SessionActive)
	s.AwaitSession("keyed", v1alpha1.SessionPending, "has no key config")

	_, err = s.TryNave("", "shell", "--cluster", us)
	rig.Must(t, rig.Fails(err, "no cluster of the pool shells can take it", eu))
	rig.Eventually(t, func() error { return rig.Equal(2, len(strings.Fields(s.Kubectl("get", "sessions", "-o", "name")))) })
}

func TestACordonedClusterTakesOnlyASessionThatNamesItAndADrainWaitsForThat(t *testing.T) {
	s := fleet.Scene(t)
	s.ResetAtEnd(eu)
	s.Apply(flow.Pool("{}", 1, 5, flow.Pods("shell:1")))
	s.AwaitWorkers("shells", counts{Idle: 2})
	s.Nave("cordon", eu)
	rig.Await(s, eu, func(c *v1alpha1.SpokeCluster) error { return rig.Equal(c.Generation, c.Status.ObservedGeneration) })
	rig.Must(t, rig.Equal(us, open(s, "any", "placement: {prefer: [{clusters: ["+eu+"], weight: 1}]}").Status.Cluster),
		rig.Equal(eu, open(s, "named", "placement: "+flow.On(eu)).Status.Cluster))

	plan, _ := s.TryNave("", "plan", "--drain", eu)
	progress, err := s.TryNave("", "drain", eu, "--timeout", "3s")
	rig.Must(t, rig.Fails(err, "session/named"), rig.Mentions(progress, "a Session does not move"), rig.Mentions(plan, "a Session does not move"))
	s.AwaitSession("named", v1alpha1.SessionActive)
	s.Kubectl("delete", "session", "named")
	s.Nave("drain", eu)
	rig.Must(t, rig.Equal(0, len(s.On(eu).Pods(workers))))
}

func TestANamesakeOfASessionThatWasForcedAwayGetsAWorkerOfItsOwn(t *testing.T) {
	s := warm(t, 1, 5)
	first := open(s, "debug")
	start := s.Stop(testbed.Hub)
	s.Patch(first, `{"metadata":{"finalizers":null}}`)
	s.Delete(first)
	s.Apply(flow.Session("debug"))
	start()
	second := s.AwaitSession("debug", v1alpha1.SessionActive)
	s.On(eu).AwaitGone(first.Status.Pod, &corev1.Pod{})
	rig.Must(t, rig.Expect(second.Status.Pod != first.Status.Pod, "%s was used twice", first.Status.Pod))
}

func TestASessionExpiresEvenIfItsNamespaceHasBeenClosedToNave(t *testing.T) {
	t.Parallel()
	s := warm(t, 1, 5)
	session := open(s, "debug", "ttl: 10s")
	s.On(eu).Kubectl("label", "namespace", s.Namespace, v1alpha1.LabelTenant+"-")
	s.AwaitSession("debug", v1alpha1.SessionExpired)
	s.On(eu).AwaitGone(session.Status.Pod, &corev1.Pod{})
}

func TestAQueuedShellEndsWithItsPoolOrItsWindow(t *testing.T) {
	t.Parallel()
	s := warm(t, 1, 1)
	open(s, "first")
	closed, left := s.StartNave("shell"), s.StartNave("shell")
	closed.AwaitLine("waiting for a worker")
	left.AwaitLine("waiting for a worker")
	rig.Must(t, closed.Process.Signal(syscall.SIGHUP))
	s.AwaitWorkers("shells", counts{Claimed: 1, Waiting: 1})
	s.Kubectl("delete", "workerpool", "shells")
	left.AwaitLine("the pool shells is no longer on " + eu)
}
