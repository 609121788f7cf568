package work_test

import (
	"context"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/hack/testbed"
)

func TestAGraphFinishesWithTheHubDownAndAcrossARestartOfTheAgent(t *testing.T) {
	s := fleet.Scene(t)
	spoke := s.On(eu)
	s.Apply(flow.Documents(flow.Workflow(flow.On(eu), []string{
		played("a"), played("b", "dependsOn: [a]"), played("c", "dependsOn: [b]", "inputs: [{env: X, step: a, output: x}]"),
	}), flow.Run("one")))
	spoke.AwaitPendingPod(podsOf("one", "a"))
	startHub := s.Stop(testbed.Hub)
	end(spoke, "one", "a", 0, "x=1")
	spoke.AwaitPendingPod(podsOf("one", "b"))

	startAgent := s.Stop(eu)
	// Nothing but the ledger then says that this step has run.
	spoke.Delete(&spoke.Pods(podsOf("one", "a"))[0])
	end(spoke, "one", "b", 0, "")
	startAgent()
	last := end(spoke, "one", "c", 0, "")
	startHub()
	s.AwaitRun("one", v1alpha1.RunSucceeded, "3 steps succeeded")
	rig.Must(t, rig.Equal("1", envOf(last)["X"]), rig.Equal(2, len(spoke.Pods(nil))))
}

func TestTheQueueKeepsItsOrderAndItsLimitAcrossRestarts(t *testing.T) {
	s := fleet.Scene(t)
	order := []string{"e", "d", "c", "b", "a"}
	s.Apply(flow.Documents(flow.Workflow(flow.On(eu), []string{played("only")}, "maxConcurrentRuns: 1"), flow.Run("e"), flow.Run("d"), flow.Run("c")))
	s.AwaitRun("c", v1alpha1.RunQueued, "waiting for earlier runs")
	start := s.Stop(testbed.Hub)
	s.Apply(flow.Documents(flow.Run("b"), flow.Run("a")))
	start()
	for i, name := range order {
		s.AwaitRun(name, v1alpha1.RunRunning)
		rig.Await(s, "flow", func(w *v1alpha1.Workflow) error {
			return rig.Equal([2]int{1, 4 - i}, [2]int{int(w.Status.Running), int(w.Status.Queued)})
		})
		end(s.On(eu), name, "only", 0, "")
		if name == "d" {
			s.Stop(testbed.Hub)()
		}
	}
	s.AwaitRun("a", v1alpha1.RunSucceeded)
	rig.Must(t, rig.Equal(len(order), len(s.On(eu).Pods(nil))))
}

func TestOnlyARunThatOptsInMovesAndItKeepsWhatHasSucceeded(t *testing.T) {
	s := fleet.Scene(t)
	steps := []string{played("a"), played("b", "dependsOn: [a]", "inputs: [{env: X, step: a, output: x}]")}
	s.ResetAtEnd(us)
	s.AwaitCluster(eu, "True")
	s.Nave("cordon", us)
	s.Apply(flow.Documents(flow.Workflow("{}", steps), flow.Run("stays"), flow.Run("moves", "failover: {after: 1s}")))
	for _, name := range []string{"stays", "moves"} {
		end(s.On(eu), name, "a", 0, "x=1")
		s.AwaitRun(name, v1alpha1.RunRunning, "running b")
	}
	s.Nave("uncordon", us)
	back := s.Silence(eu)
	moved := end(s.On(us), "moves", "b", 0, "")
	s.AwaitRun("moves", v1alpha1.RunSucceeded, us)
	s.AwaitRun("stays", v1alpha1.RunRunning, "no word from "+eu)
	rig.Must(t, rig.Equal("1", envOf(moved)["X"]), rig.Equal(1, len(s.On(us).Pods(nil))))

	back()
	end(s.On(eu), "stays", "b", 0, "")
	s.AwaitRun("stays", v1alpha1.RunSucceeded, eu)
	rig.Eventually(t, func() error { return rig.Equal(0, len(s.On(eu).Pods(podsOf("moves", "b")))) })
}

func TestAFailoverWaitsForRoomAndLeavesARunThatIsCleaningUp(t *testing.T) {
	s := fleet.Scene(t)
	makeRoom := fill(s.On(us))
	step := flow.Component("a", flow.ManualPods("step:1", "resources: {requests: {cpu: 2}}"))
	s.Apply(flow.Documents(flow.Workflow("{}", []string{step}, flow.List("finally", played("tidy")), "failover: {after: 1s}"),
		flow.Run("moves"), flow.Run("ends")))
	s.AwaitRun("moves", v1alpha1.RunRunning, eu, "running a")
	end(s.On(eu), "ends", "a", 1, "")
	s.AwaitRun("ends", v1alpha1.RunRunning, eu, "running tidy")

	back := s.Silence(eu)
	// Past the failover's time, nothing but new room can wake a run.
	s.AwaitHeartbeats(us, 6)
	s.AwaitRun("moves", v1alpha1.RunRunning, "no word from "+eu)
	makeRoom()
	end(s.On(us), "moves", "a", 0, "")
	end(s.On(us), "moves", "tidy", 0, "")
	s.AwaitRun("moves", v1alpha1.RunSucceeded, us)
	rig.Must(t, rig.Equal(eu, rig.Get[v1alpha1.WorkflowRun](s, "ends").Status.Cluster))

	back()
	end(s.On(eu), "ends", "tidy", 0, "")
	rig.Must(t, rig.Equal("a=Failed tidy=Succeeded", rig.Steps(s.AwaitRun("ends", v1alpha1.RunFailed))))
}

// fill leaves each node of a spoke one CPU, by pods that are not nave's, until makeRoom is called or the test ends.
func fill(spoke rig.Scene) (makeRoom func()) {
	t := spoke.T
	t.Helper()
	hog := map[string]string{"role": "hog"}
	for _, node := range []string{"node-1", "node-2"} {
		needs := corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("7")}}
		rig.Must(t, spoke.Client().Create(t.Context(), &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, GenerateName: "hog-", Labels: hog},
			Spec:       corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{Name: "main", Image: "hog:1", Resources: needs}}},
		}))
	}
	makeRoom = sync.OnceFunc(func() {
		rig.Must(t, spoke.Client().DeleteAllOf(context.WithoutCancel(t.Context()), &corev1.Pod{},
			client.InNamespace(metav1.NamespaceDefault), client.MatchingLabels(hog), client.GracePeriodSeconds(0)))
	})
	t.Cleanup(makeRoom)
	rig.Await(spoke.On(testbed.Hub), spoke.Cluster, func(cluster *v1alpha1.SpokeCluster) error {
		capacity := cluster.Status.Capacity
		return rig.Expect(capacity != nil && capacity.Free.Cpu().Value() <= 2, "%s still has room: %+v", spoke.Cluster, capacity)
	})
	return makeRoom
}
