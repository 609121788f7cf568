package nodes_test

import (
	"testing"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
)

// picky returns a step that only a node with a label can run, by a constraint that the hub does not read.
func picky(name, label string, fields ...string) string {
	constraint := "topologySpreadConstraints: [{topologyKey: " + label + ", maxSkew: 9, whenUnsatisfiable: DoNotSchedule}]"
	return flow.Component(name, append(fields, with(constraint, flow.Pods("step:1")))...)
}

// stuckRun starts the run one on the cluster managed, where its steps find no node, while plain has one for them.
func stuckRun(t *testing.T, steps func(label string) []string) rig.Scene {
	t.Helper()
	s := fleet.Scene(t)
	addNode(s.On(plain), map[string]string{s.Namespace: "true"}, nil)
	s.Apply(flow.Documents(flow.Workflow("{"+preferManaged+"}", steps(s.Namespace), "maxConcurrentRuns: 1"), flow.Run("one")))
	awaitUnschedulable(s.On(managed), ofRun("one"))
	return s
}

func twoAtOnce(label string) []string {
	return []string{picky("left", label), picky("right", label)}
}

func TestARunThatHasStartedNoStepIsPlacedAgainThoughItsAgentIsKilledMidway(t *testing.T) {
	s := stuckRun(t, twoAtOnce)
	from := s.On(managed)
	// These hold up the recall at its first write of a pod, and let the second step's pod be created.
	waiting, _, lift := from.Stall("pods", "request.operation == 'UPDATE'")
	awaitRecord(s, managed, "WorkflowRun", "one", `"recall":true`)
	rig.Eventually(t, func() error { return rig.Expect(waiting.Load() > 0, "no write of a pod waits") })
	start := s.Stop(managed)
	rig.Must(t, rig.Equal(0, len(s.On(plain).Pods(nil))))
	lift()
	start()

	run := s.AwaitRun("one", v1alpha1.RunSucceeded, plain)
	s.AwaitEvents("Recalled", managed)
	s.Mailbox(managed).AwaitGone(s.AssignmentName("WorkflowRun", "one"), &v1alpha1.Assignment{})
	rig.Must(t, rig.Equal([]string{managed}, run.Status.PassedOver), rig.Equal(2, len(s.On(plain).Pods(nil))),
		rig.Equal("", from.Kubectl("get", "pods", "-o", "name")), rig.Equal(0, len(from.Events("Scheduled"))))
}

func TestARunWhoseStepGetsANodeWhileItIsRecalledStays(t *testing.T) {
	t.Parallel()
	s := stuckRun(t, twoAtOnce)
	spoke := s.On(managed)
	// Only the recall changes the payload. The agent's notes on the steps must be stored, or it reports nothing to recall.
	waiting, _, lift := spoke.Stall("assignments.nave.dev", "oldObject != null && object.spec.payload != oldObject.spec.payload")
	awaitRecord(s, managed, "WorkflowRun", "one", `"recall":true`)
	rig.Eventually(t, func() error { return rig.Expect(waiting.Load() > 0, "no write of the recall waits") })
	addNode(spoke, map[string]string{s.Namespace: "true"}, nil)
	spoke.AwaitEvents("Scheduled", "one-left", "one-right")
	lift()
	s.AwaitRun("one", v1alpha1.RunSucceeded, managed)
	rig.Must(t, rig.Equal(0, len(s.On(plain).Events("Scheduled"))), rig.Equal(2, len(spoke.Pods(nil))))
}

func TestARunThatHasStartedAStepIsNotPlacedAgain(t *testing.T) {
	t.Parallel()
	started := stuckRun(t, func(label string) []string {
		return []string{flow.Component("first", flow.Pods("step:1")), picky("second", label, "dependsOn: [first]")}
	})
	// A run that began to wait later shows that the time for a recall has passed.
	stuckRun(t, twoAtOnce).AwaitRun("one", v1alpha1.RunSucceeded, plain)
	started.AwaitRun("one", v1alpha1.RunRunning, managed, "Unschedulable")
	rig.Must(t, rig.Equal(0, len(started.On(plain).Pods(nil))))
}
