//go:build kind

package kind_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/hack/testbed"
)

// cold returns a step that runs a script in a pod of its own.
func cold(name, script string, fields ...string) string {
	return flow.Component(name, append(fields, running(script))...)
}

// pooled returns a step that runs a script in a worker.
func pooled(name, script string, fields ...string) string {
	return flow.Component(name, append(fields, "poolName: shells", fmt.Sprintf("command: [sh, -c, %q]", script))...)
}

func TestTheWorkflowSampleSucceedsWithItsOptionalStepFailed(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	s.Apply(s.Sample("workflow.yaml"))
	run := s.AwaitRun("report-monday", v1alpha1.RunSucceeded, "1 optional one failed")
	rig.Must(t, rig.Equal("fetch=Succeeded count=Succeeded lint=Failed publish=Succeeded", rig.Steps(run)))
	rig.Must(t, rig.Mentions(s.Nave("logs", "workflowrun/report-monday", "--step", "count"), "42 rows for monday"))
}

func TestAFilePassesThroughTheWorkspaceAndAFailureShowsItsLog(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	fails := flow.Component("read", "dependsOn: [write]", running("cat /workspace/note; echo $key; exit 3", "envFrom: [{secretRef: {name: login}}]"))
	s.Apply(flow.Documents("{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {key: hunter2}}",
		flow.Workflow(flow.On(prodA), []string{cold("write", "echo passed on > /workspace/note"), fails}, "workspace: {size: 10Mi}"), flow.Run("one")))
	run := s.AwaitRun("one", v1alpha1.RunFailed, "step read: exited with code 3")
	rig.Must(t, rig.Equal("passed on\n(hidden)\n", run.Status.Steps[1].Log))
	s.Kubectl("delete", "workflowrun", "one")
	s.On(prodA).AwaitGone("one-workspace", &corev1.PersistentVolumeClaim{})
}

func TestParametersStayTextInPodsAndInWorkers(t *testing.T) {
	t.Parallel()
	s := warm(t, prodB)
	const awkward, script = "it's \"$(id)\" $(HOME) $$ `id` \\n\n; exit 1", `printf 'said<<END\n%s\nEND\n' "$TEXT" > "$NAVE_OUTPUTS"`
	s.Apply(flow.Workflow("{}", []string{
		cold("a", script, "inputs: [{env: TEXT, parameter: text}]"),
		pooled("b", script, "dependsOn: [a]", "inputs: [{env: TEXT, step: a, output: said}]"),
		pooled("c", "echo hanging; sleep 999", "timeout: 5s", "optional: true"),
	}, "parameters: [{name: text}]"))
	name := strings.TrimPrefix(strings.TrimSpace(s.Nave("run", "flow", "-p", "text="+awkward)), "workflowrun/")
	steps := s.AwaitRun(name, v1alpha1.RunSucceeded).Status.Steps
	rig.Must(t, rig.Equal(awkward, steps[1].Outputs["said"]), rig.Mentions(steps[2].Message, "timed out"))
	s.AwaitWorkers("shells", v1alpha1.WorkerCounts{Idle: 2})
}

func TestKillingTheAgentAndTheHubNeitherRepeatsNorLosesAStep(t *testing.T) {
	s := warm(t, canary)
	spoke := s.On(canary)
	const timeout = 25 * time.Second
	const gated = "echo began; until [ -e /tmp/go ]; do sleep 0.2; done; echo ended; "
	s.Apply(flow.Documents(flow.Workflow("{}", []string{
		cold("first", "echo first"),
		cold("pod", gated+`echo sum=1 > "$NAVE_OUTPUTS"`, "dependsOn: [first]"),
		pooled("worker", gated+"exit 9", "dependsOn: [first]", "optional: true", "timeout: "+timeout.String()),
		pooled("last", "echo last $SUM", "dependsOn: [pod, worker]", "inputs: [{env: SUM, step: pod, output: sum}]"),
	}), flow.Run("one")))
	rig.Eventually(t, func() error {
		logs, _ := s.TryNave("", "logs", "workflowrun/one")
		return rig.Equal(2, strings.Count(logs, "began"))
	})
	began := time.Now()
	startAgent, startHub := s.Stop(canary), s.Stop(testbed.Hub)
	for _, step := range []string{"pod", "worker"} {
		// The container may end before the exec does.
		_, _ = spoke.TryKubectl("", "exec", spoke.Pods(map[string]string{v1alpha1.LabelStep: step})[0].Name, "--", "touch", "/tmp/go")
	}
	// Its deadline passes while nobody looks, and after the command's end.
	rig.Eventually(t, func() error { return rig.Expect(time.Since(began) > timeout, "too early") })
	startAgent()
	rig.Eventually(t, func() error {
		return rig.Mentions(spoke.Kubectl("logs", "-l", v1alpha1.LabelStep+"=last"), "last 1")
	})
	startHub()

	run := s.AwaitRun("one", v1alpha1.RunSucceeded)
	rig.Must(t, rig.Equal("exited with code 9", run.Status.Steps[2].Message), rig.Equal(4, len(spoke.Pods(map[string]string{v1alpha1.LabelRun: "one"}))))
	rig.Eventually(t, func() error {
		logs, _ := s.TryNave("", "logs", "workflowrun/one")
		return rig.Equal([3]int{6, 2, 2}, [3]int{strings.Count(logs, "\n"), strings.Count(logs, "began"), strings.Count(logs, "ended")})
	})
}
