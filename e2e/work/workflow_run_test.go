package work_test

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
)

func TestAFailedRunNamesItsStepSkipsTheRestAndCleansUp(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	s.Apply(flow.Workflow(flow.On(eu), []string{played("build", "retries: 1", "backoff: 100ms"), instant("ship", "dependsOn: [build]")},
		flow.List("finally", played("tell"))))
	command := s.StartNave("run", "flow", "--follow")
	name := s.On(eu).AwaitPendingPod(nil).Labels[v1alpha1.LabelRun]
	end(s.On(eu), name, "build", 1, "")
	end(s.On(eu), name, "build", 7, "")
	told := end(s.On(eu), name, "tell", 0, "")

	run := s.AwaitRun(name, v1alpha1.RunFailed, "step build: exited with code 7 (attempt 2)")
	rig.Must(t, rig.Equal("build=Failed ship=Skipped tell=Succeeded", rig.Steps(run)), rig.Equal("Failed", envOf(told)["NAVE_RESULT"]),
		rig.Equal(true, meta.IsStatusConditionTrue(run.Status.Conditions, v1alpha1.ConditionStalled)),
		rig.Equal(1, command.AwaitExit()), rig.Mentions(command.Printed(), "Skipped", "exited with code 7"))
}

func TestARunKeepsTheStepsAndTheSecretsThatItStartedWith(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	secret := "{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {key: %s}}"
	reads := flow.Component("use", "dependsOn: [wait]", flow.ManualPods("step:1", "envFrom: [{secretRef: {name: login}}]"))
	s.Apply(flow.Documents(fmt.Sprintf(secret, "hunter2"), flow.Workflow(flow.On(eu), []string{played("wait"), reads}), flow.Run("one")))
	s.AwaitRun("one", v1alpha1.RunRunning)
	s.Apply(fmt.Sprintf(secret, "changed"))
	s.Kubectl("delete", "workflow", "flow")
	end(s.On(eu), "one", "wait", 0, "")

	pod := end(s.On(eu), "one", "use", 0, "leak=hunter2")
	copied := rig.Get[corev1.Secret](s.On(eu), pod.Spec.Containers[0].EnvFrom[0].SecretRef.Name)
	s.AwaitRun("one", v1alpha1.RunFailed, "the output leak holds a Secret's value")
	everything := s.Kubectl("get", "workflowruns,assignments,events", "-A", "-o", "json")
	rig.Must(t, rig.Equal("hunter2", string(copied.Data["key"])), rig.Expect(!strings.Contains(everything, "hunter2"), "the Secret shows"))
}

func TestSuspendHoldsTheNextStepAndCancelStopsTheRunningOne(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	s.Apply(flow.Documents(flow.Workflow(flow.On(eu), []string{played("a"), played("b", "dependsOn: [a]"), instant("c", "dependsOn: [b]")},
		flow.List("finally", instant("tidy"))), flow.Run("one")))
	s.On(eu).AwaitPendingPod(podsOf("one", "a"))
	s.Apply(flow.Run("one", "suspend: true"))
	s.AwaitRun("one", v1alpha1.RunRunning, "suspending")
	end(s.On(eu), "one", "a", 0, "")
	s.AwaitRun("one", v1alpha1.RunRunning, "suspended after 1 of 4 steps")
	rig.Must(t, rig.Equal(0, len(s.On(eu).Pods(podsOf("one", "b")))))

	s.Apply(flow.Run("one"))
	pod := s.On(eu).AwaitPendingPod(podsOf("one", "b"))
	s.Apply(flow.Run("one", "cancel: true"))
	awaitHalt(s.On(eu), pod)
	run := s.AwaitRun("one", v1alpha1.RunCancelled)
	_, err := s.TryKubectl(flow.Run("one"), "apply", "-f", "-")
	rig.Must(t, rig.Equal("a=Succeeded b=Cancelled c=Skipped tidy=Succeeded", rig.Steps(run)), rig.Fails(err, "spec.cancel", "cannot be undone"))
}

// awaitHalt plays a container that exits with zero when it is told to stop.
func awaitHalt(spoke rig.Scene, pod *corev1.Pod) {
	spoke.T.Helper()
	rig.Await(spoke, pod.Name, func(p *corev1.Pod) error { return rig.Expect(p.Spec.ActiveDeadlineSeconds != nil, "not told to stop") })
	spoke.Play(pod, rig.Exited(0))
}

func TestTimeouts(t *testing.T) {
	t.Parallel()
	for field, want := range map[string]string{"step": "step slow: timed out after 8s", "run": "the run timed out after 8s"} {
		t.Run(field, func(t *testing.T) {
			t.Parallel()
			s, timeout := fleet.Scene(t), map[string][]string{field: {"timeout: 8s"}}
			s.Apply(flow.Documents(flow.Workflow(flow.On(eu), []string{played("slow", timeout["step"]...)}), flow.Run("one", timeout["run"]...)))
			awaitHalt(s.On(eu), s.On(eu).AwaitPendingPod(podsOf("one", "slow")))
			s.AwaitRun("one", v1alpha1.RunFailed, want)
		})
	}
}

func TestHistoryAndTTLRemovePodsAndThenTheWorkspace(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	s.Apply(flow.Documents(flow.Workflow(flow.On(eu), []string{instant("a")}, "historyLimit: 1", "workspace: {size: 1Gi}"), flow.Run("one")))
	// No volume comes to a simulated node, so these runs end by being cancelled.
	cancel := func(name string) {
		rig.Await[corev1.PersistentVolumeClaim](s.On(eu), name+"-workspace")
		s.Apply(flow.Run(name, "cancel: true"))
		s.AwaitRun(name, v1alpha1.RunCancelled)
	}
	cancel("one")
	s.Apply(flow.Run("two"))
	cancel("two")
	s.AwaitGone("one", &v1alpha1.WorkflowRun{})
	s.On(eu).AwaitGone("one-workspace", &corev1.PersistentVolumeClaim{})
	rig.Must(t, rig.Equal(true, rig.Get[corev1.PersistentVolumeClaim](s.On(eu), "two-workspace").DeletionTimestamp.IsZero()))

	s.Apply(flow.Documents(flow.Workflow(flow.On(eu), []string{played("a")}), flow.Run("brief", "ttlAfterFinished: 1s")))
	pod := end(s.On(eu), "brief", "a", 0, "")
	s.AwaitGone("brief", &v1alpha1.WorkflowRun{})
	rig.Must(t, s.On(eu).Absent(pod.Name, &corev1.Pod{}))
}

func TestWhatCannotRunIsStalledByNameAndStartsOnceMended(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	s.Apply(flow.Documents(flow.Run("one"), flow.Run("odd", "parameters: {dya: x}")))
	s.AwaitRun("one", v1alpha1.RunQueued, "there is no Workflow flow")
	s.Apply(flow.Workflow(flow.On(eu), []string{instant("a", "dependsOn: [b]"), instant("b", "dependsOn: [a]")}))
	s.AwaitRun("one", v1alpha1.RunQueued, "a -> b -> a")
	_, err := s.TryNave("", "run", "flow")
	rig.Must(t, rig.Fails(err, "a -> b -> a"), rig.Equal(0, len(s.On(eu).Pods(nil))))

	s.Apply(flow.Workflow(flow.On(eu), []string{instant("a")}, "maxConcurrentRuns: 1"))
	s.AwaitRun("one", v1alpha1.RunSucceeded)
	s.AwaitRun("odd", v1alpha1.RunQueued, `there is no parameter "dya"`)
	rig.Must(t, rig.Mentions(s.Nave("run", "flow", "--follow"), "1 step succeeded"), rig.Mentions(s.Nave("status"), "flow", "Succeeded"))
}

func TestARunThatItsClusterRefusesCanBeCancelledAndTimesOut(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	s.On(eu).Kubectl("create", "namespace", s.Namespace)
	s.Apply(flow.Documents(flow.Workflow(flow.On(eu), []string{instant("a")}), flow.Run("one"), flow.Run("two", "timeout: 1s")))
	s.AwaitRun("one", v1alpha1.RunRunning, "NamespaceNotAllowed")
	s.Apply(flow.Run("one", "cancel: true"))
	s.AwaitRun("one", v1alpha1.RunCancelled)
	s.AwaitRun("two", v1alpha1.RunFailed, "NamespaceNotAllowed")
}

func TestARunThatTheHubCannotFreezeSaysSo(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	s.Kubectl("create", "quota", "none", "--hard=secrets=0")
	s.Kubectl("patch", "quota", "none", "--subresource=status", "--type=merge", "-p", `{"status":{"hard":{"secrets":"0"},"used":{"secrets":"0"}}}`)
	rig.Eventually(t, func() error {
		_, err := s.TryKubectl("", "create", "secret", "generic", "probe", "--dry-run=server")
		return rig.Fails(err, "exceeded quota")
	})
	s.Apply(flow.Documents(flow.Workflow(flow.On(eu), []string{instant("a")}), flow.Run("one")))
	s.AwaitRun("one", v1alpha1.RunQueued, "exceeded quota")
	s.Kubectl("delete", "quota", "none")
	s.AwaitRun("one", v1alpha1.RunSucceeded)
}

func TestAStepWhosePodNeverStopsIsRetriedAndHoldsUpNoDeletion(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	s.Apply(flow.Documents(flow.Workflow(flow.On(eu), []string{played("a", "retries: 1")}), flow.Run("one")))
	pod := s.On(eu).AwaitPendingPod(nil)
	s.On(eu).Play(pod, rig.Running())
	s.On(eu).Patch(pod, `{"metadata":{"finalizers":["example.com/dead-node"]}}`)
	s.On(eu).Delete(pod)
	end(s.On(eu), "one", "a", 0, "")
	s.Delete(s.AwaitRun("one", v1alpha1.RunSucceeded))
	s.AwaitGone("one", &v1alpha1.WorkflowRun{})
}

func TestARunWaitsForAClusterWithRoomForItsLargestStep(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	large := flow.Component("large", "container: {image: 'step:1', resources: {limits: {example.com/fpga: 1}}}")
	s.Apply(flow.Documents(flow.Workflow("{}", []string{instant("small"), large}), flow.Run("one")))
	s.AwaitRun("one", v1alpha1.RunQueued, "example.com/fpga")

	var nodes corev1.NodeList
	spoke := fleet.Client(us)
	rig.Must(t, spoke.List(t.Context(), &nodes))
	equip := client.RawPatch("application/merge-patch+json", []byte(`{"status":{"capacity":{"example.com/fpga":"1"},"allocatable":{"example.com/fpga":"1"}}}`))
	rig.Must(t, spoke.Status().Patch(t.Context(), &nodes.Items[0], equip))
	rig.Must(t, rig.Equal(us, s.AwaitRun("one", v1alpha1.RunSucceeded).Status.Cluster))
}
