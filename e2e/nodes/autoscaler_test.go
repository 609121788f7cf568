package nodes_test

import (
	"context"
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
)

func awaitAutoscaler(spoke rig.Scene, want *v1alpha1.NodeAutoscaler) {
	spoke.T.Helper()
	awaitCapacity(spoke, func(capacity *v1alpha1.Capacity) error { return rig.Equal(want, capacity.Autoscaler) })
}

// decline says what Cluster Autoscaler does of a pod that fits none of its node groups.
func decline(spoke rig.Scene, pod corev1.Pod) {
	spoke.T.Helper()
	rig.Must(spoke.T, spoke.Client().Create(spoke.T.Context(), &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Namespace: pod.Namespace, GenerateName: "verdict-"},
		InvolvedObject: corev1.ObjectReference{Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID},
		Source:         corev1.EventSource{Component: "cluster-autoscaler"},
		Reason:         "NotTriggerScaleUp", Type: corev1.EventTypeNormal, LastTimestamp: metav1.Now(),
	}))
}

func TestWorkWaitsForANodeOnAClusterThatCanGrow(t *testing.T) {
	const tpu, fpga, asic = "example.com/tpu", "example.com/fpga", "example.com/asic"
	s := fleet.Scene(t)
	growing, fixed := s.On(plain), s.On(managed)
	s.ResetAtEnd(plain)
	s.Apply(flow.Documents(
		web("train", "{count: 1}", 2, needing(tpu+": 1")), web("odd", "{replicaMode: DivideByCapacity}", 1, needing(fpga+": 1")),
		web("late", "{count: 1}", 1, needing(asic+": 1")), flow.Pool("{}", 0, 1, needing(tpu+": 1")),
		flow.Workflow("{}", []string{flow.Component("only", needing(tpu+": 1"))}), flow.Run("one")))
	s.AwaitStalled("app/train", "NoCapacity")
	s.AwaitRun("one", v1alpha1.RunQueued, "NoCapacity")

	t.Log("A node group at zero draws the work that fits nowhere")
	status := &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: "cluster-autoscaler-status"},
		Data:       map[string]string{"status": "nodeGroups: [{name: tpu, health: {cloudProviderTarget: 0, minSize: 0, maxSize: 1}}]"},
	}
	rig.Must(t, growing.Client().Create(t.Context(), status))
	t.Cleanup(func() {
		ctx := context.WithoutCancel(t.Context())
		rig.Must(t, growing.Client().Delete(ctx, status))
		// An agent that starts looks for an autoscaler at once.
		rig.Must(t, fleet.Stop(ctx, plain), fleet.Start(ctx, plain))
		awaitAutoscaler(growing, nil)
	})
	decline(growing, awaitUnschedulable(growing, rig.OfApp("odd")))
	s.Apply(flow.App("staged", flow.On(plain), flow.Components(flow.Component("web", needing(tpu+": 1"))), "rollout: {progressDeadline: 5m}"))
	awaitUnschedulable(growing, rig.OfApp("train"))
	awaitUnschedulable(growing, ofRun("one"))
	s.AwaitReady("workerpool/shells")
	s.Apply(flow.Session("debug", "placement: {"+preferManaged+"}"))
	awaitUnschedulable(growing, client.MatchingLabels{v1alpha1.LabelPool: "shells"})

	t.Log("Only what the autoscaler has declined spills to room that appears elsewhere")
	addNode(fixed, nil, nil, tpu, fpga, asic)
	s.AwaitShares("odd-web", 1, 0)
	awaitRecord(s, plain, "App", "train", "pendingSince")
	awaitRecord(s, plain, "App", "late", "pendingSince")
	awaitRecord(s, plain, "WorkflowRun", "one", "pendingSince")
	rig.Must(t, rig.Mentions(explain(s, "app/train"), "more for the node autoscaler"))

	t.Log("A rollout's deadline allows for the node")
	awaitRecord(s, plain, "App", "staged", "awaitedNode")
	s.Patch(rig.Get[v1alpha1.App](s, "staged"), `{"spec":{"rollout":{"progressDeadline":"1s"}}}`)
	rig.Await(s, "staged", func(a *v1alpha1.App) error { return rig.Equal(a.Generation, a.Status.ObservedGeneration) })

	addNode(growing, nil, nil, tpu)
	s.AwaitReady("app/train")
	rig.Must(t, rig.Equal("", s.AwaitReady("app/staged").FailedRevision))
	s.AwaitRun("one", v1alpha1.RunSucceeded, plain)
	s.AwaitSession("debug", v1alpha1.SessionActive, plain)
	rig.Must(t, rig.Equal([]int32{0, 2}, s.Shares("train-web")), rig.Equal([]int32{0, 1}, s.Shares("late-web")))

	t.Log("The wait for a node that never comes has an end")
	s.Patch(rig.Get[v1alpha1.SpokeCluster](s, plain), `{"spec":{"nodeAutoscaling":{"timeout":"1s"}}}`)
	s.AwaitShares("late-web", 1, 0)
}

func TestKarpenterIsRecognizedAndTheSpecOverrulesWhatIsFound(t *testing.T) {
	s := fleet.Scene(t)
	spoke := s.On(plain)
	s.ResetAtEnd(plain)
	declare := func(mode v1alpha1.NodeAutoscalingMode) {
		s.Patch(rig.Get[v1alpha1.SpokeCluster](s, plain), fmt.Sprintf(`{"spec":{"nodeAutoscaling":{"mode":%q}}}`, mode))
		rig.Await(s, plain, func(c *v1alpha1.SpokeCluster) error { return rig.Equal(c.Generation, c.Status.ObservedGeneration) })
	}
	spoke.Apply(flow.Object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "nodepools.karpenter.sh", `spec: {
  group: karpenter.sh, scope: Cluster, names: {kind: NodePool, plural: nodepools},
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}`))
	rig.Eventually(t, func() error {
		_, err := spoke.TryKubectl(flow.Object("karpenter.sh/v1", "NodePool", "default", "spec: {limits: {cpu: 16}}", "status: {resources: {cpu: 16}}"), "create", "-f-")
		return err
	})
	awaitAutoscaler(spoke, &v1alpha1.NodeAutoscaler{Name: "Karpenter", AtLimit: true})
	s.Apply(web("large", "{count: 1}", 1, needing("cpu: 12")))
	s.AwaitStalled("app/large", "NoCapacity", "the node autoscaler is at its limit on "+plain)
	declare(v1alpha1.NodeAutoscalingEnabled)
	s.AwaitShares("large-web", 0, 1)

	declare(v1alpha1.NodeAutoscalingDisabled)
	spoke.Kubectl("patch", "nodepools.karpenter.sh/default", "--type=merge", "--patch", `{"spec":{"limits":null}}`)
	awaitAutoscaler(spoke, &v1alpha1.NodeAutoscaler{Name: "Karpenter"})
	s.Apply(web("larger", "{count: 1}", 1, needing("cpu: 13")))
	s.AwaitStalled("app/larger", "NoCapacity")
	declare(v1alpha1.NodeAutoscalingAuto)
	s.AwaitShares("larger-web", 0, 1)

	spoke.Kubectl("delete", "crd", "nodepools.karpenter.sh")
	awaitAutoscaler(spoke, nil)
}
