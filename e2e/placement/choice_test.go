package placement_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
)

func TestWeightsDivideAndScalingUpShrinksNoCluster(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	s.Apply(web("shop", "{replicaMode: Divide, weights: [{clusterSelector: {matchLabels: {region: eu}}, weight: 2}]}", 4, flow.Pods("web:1")))
	s.AwaitShares("shop-web", 2, 1, 1)
	s.Nave("scale", "app/shop", "--replicas", "8")
	s.AwaitReady("app/shop")
	rig.Must(t, rig.Equal([]int32{4, 2, 2}, s.Shares("shop-web")))
}

func TestCountSpreadsBeforeItPrefers(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	s.Apply(web("shop", "{count: 2, spreadBy: [tier], prefer: [{clusters: ["+ap+"], weight: 9}, {clusters: ["+us+"], weight: 5}]}", 1, flow.Pods("web:1")))
	s.AwaitReady("app/shop", "2 clusters")
	rig.Must(t, rig.Equal([]int32{1, 0, 1}, s.Shares("shop-web")))
}

func TestAPodMustFitOnOneNodeAndExplainSaysSo(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	s.Apply(web("huge", "{count: 1, clusterSelector: {matchLabels: {tier: prod}}}", 1, needing("cpu: 12")))
	s.AwaitStalled("app/huge", "NoCapacity", "needs 12 CPU on one node; the most free is 8")
	explanation := strings.Join(strings.Fields(s.Nave("explain", "app/huge")), " ")
	rig.Must(t, rig.Mentions(explanation, eu+" no", "tier", us+" no", "needs 12 CPU on one node; the most free is 8"))

	s.Kubectl("create", "rolebinding", "reader", "--clusterrole=view", "--user=tenant")
	// The namespace has had no work, so a viewer has no token for the gateway.
	rig.Eventually(t, func() error {
		short, err := s.TryNave("", "explain", "app/huge", "--as", "tenant")
		if err != nil {
			return err
		}
		return rig.Mentions(short, "NoCapacity", "only what its status says")
	})
}

func TestAppsPlacedAtOnceDoNotCountOnTheSameRoom(t *testing.T) {
	s := alone(t)
	var apps []string
	for i := range 15 {
		apps = append(apps, web(fmt.Sprint("app", i), "{count: 1, prefer: [{clusters: ["+us+"], weight: 1}]}", 1, needing("cpu: 1500m")))
	}
	s.Apply(flow.Documents(apps...))
	rig.Eventually(t, func() error {
		var all v1alpha1.AppList
		rig.Must(t, s.Client().List(t.Context(), &all, client.InNamespace(s.Namespace)))
		waiting := slices.DeleteFunc(all.Items, func(app v1alpha1.App) bool {
			return meta.IsStatusConditionTrue(app.Status.Conditions, v1alpha1.ConditionReady)
		})
		return rig.Equal(0, len(waiting))
	})
	created := 0
	for _, spoke := range fleet.Spokes() {
		created += len(s.On(spoke).Events("SuccessfulCreate"))
	}
	rig.Must(t, rig.Equal(10, len(s.On(us).Pods(nil))), rig.Expect(created <= 15, "%d pods were made for 15 Apps", created))
}

func TestAnAppWaitsForAGPUAndGoesWhereOneAppears(t *testing.T) {
	s := alone(t)
	s.Apply(web("train", "{replicaMode: DivideByCapacity}", 2, needing("example.com/gpu: 1")))
	s.AwaitStalled("app/train", "NoCapacity", "example.com/gpu")

	room := corev1.ResourceList{"pods": resource.MustParse("10"), "example.com/gpu": resource.MustParse("2")}
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "gpu"}, Status: corev1.NodeStatus{Capacity: room, Allocatable: room}}
	rig.Must(t, s.On(ap).Client().Create(t.Context(), node))
	defer s.On(ap).Delete(node)
	s.AwaitReady("app/train")
	rig.Must(t, rig.Equal([]int32{0, 0, 2}, s.Shares("train-web")))
	s.Kubectl("delete", "app", "train")
	rig.Eventually(t, func() error { return rig.Equal("", s.On(ap).Kubectl("get", "pods", "-o", "name")) })
}

func TestCordonsTaintsAndNamespaceSelectorsBarNewReplicas(t *testing.T) {
	s := alone(t)
	s.Apply(web("old", "{replicaMode: Divide}", 3, flow.Pods("web:1")))
	s.AwaitReady("app/old")
	for _, spoke := range fleet.Spokes() {
		s.ResetAtEnd(spoke)
	}

	s.Nave("cordon", eu)
	s.Patch(rig.Get[v1alpha1.SpokeCluster](s, us), `{"spec":{"taints":[{"key":"spot","effect":"NoSchedule"}]}}`)
	rig.Await(s, us, func(c *v1alpha1.SpokeCluster) error { return rig.Equal(c.Generation, c.Status.ObservedGeneration) })
	s.Nave("scale", "app/old", "--replicas", "6")
	s.AwaitShares("old-web", 1, 1, 4)

	s.Kubectl("delete", "app", "old")
	s.Patch(rig.Get[v1alpha1.SpokeCluster](s, ap), `{"spec":{"namespaceSelector":{"matchLabels":{"team":"red"}}}}`)
	rig.Await(s, ap, func(c *v1alpha1.SpokeCluster) error { return rig.Equal(c.Generation, c.Status.ObservedGeneration) })
	s.Apply(web("new", "{tolerations: [{key: spot, operator: Exists}]}", 1, flow.Pods("web:1")))
	s.AwaitReady("app/new")
	rig.Must(t, rig.Equal([]int32{0, 1, 0}, s.Shares("new-web")), rig.Mentions(s.Nave("explain", "app/new"), "cordoned", "does not admit this namespace"))
	s.Kubectl("label", "namespace", s.Namespace, "team=red")
	s.AwaitShares("new-web", 0, 1, 1)
}

func TestReplicasThatStayUnschedulableSpill(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	s.On(ap).Kubectl("label", "nodes", "--all", "--overwrite", "disk=fast")
	// The hub does not read this constraint, which only a node with the label meets.
	picky := strings.Replace(flow.Pods("web:1"), "{containers", "{topologySpreadConstraints: [{topologyKey: disk, maxSkew: 9, whenUnsatisfiable: DoNotSchedule}], containers", 1)
	s.Apply(web("db", "{replicaMode: Divide, clusterSelector: {matchLabels: {tier: prod}}}", 4, picky))
	s.AwaitNotReady("app/db", us, "Unschedulable")
	s.AwaitShares("db-web", 0, 0, 4)
	s.AwaitReady("app/db")
}

func TestABadOverrideStallsAndTheLastGoodContentRuns(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	shop := func(override string) string {
		return flow.App("shop", flow.On(eu, us), flow.Components(flow.Component("web", flow.Pods("web:1"))),
			flow.List("overrides", "{clusterSelector: {matchLabels: {region: us}}, "+override+"}"))
	}
	s.Apply(shop("merge: " + flow.Map(flow.Components(flow.Component("web", flow.Pods("mirror/web:1"), "replicas: 2")))))
	s.AwaitReady("app/shop")
	rig.Await(s.On(eu), "shop-web", rig.Image("web:1"), rig.Replicas(1))
	running := rig.Await(s.On(us), "shop-web", rig.Image("mirror/web:1"), rig.Replicas(2))

	for override, cause := range map[string]string{
		"merge: {components: [{name: web, replicsa: 2}]}":                                 "replicsa",
		"merge: {components: [{name: wbe, replicas: 2}]}":                                 "wbe",
		"jsonPatch: [{op: replace, path: /components/3/replicas, value: 2}]":              "the path does not exist",
		"jsonPatch: [{op: remove, path: /components/0/template/spec/containers/0/image}]": "has no image",
	} {
		s.Apply(shop(override))
		s.AwaitStalled("app/shop", "overrides[0]", us, cause)
		s.On(us).Untouched(running)
	}
}

func TestAPlanCountsTheRoomOfAnOrderThatItsAgentHasNotAnswered(t *testing.T) {
	s := alone(t)
	wholeNodes := func(name string, replicas int) string {
		return web(name, "{count: 1, clusters: ["+us+"]}", replicas, needing("cpu: 7"))
	}
	s.Apply(wholeNodes("first", 1))
	s.AwaitReady("app/first")
	plan := func() string {
		out, err := s.TryNave(wholeNodes("second", 1), "plan", "-f", "-")
		return fmt.Sprint(out, err)
	}
	rig.Must(t, rig.Expect(!strings.Contains(plan(), "NoCapacity"), "there is no room to begin with"))

	waiting, _, _ := s.On(us).Stall("assignments.nave.dev")
	s.Apply(wholeNodes("first", int(s.AwaitCluster(us, metav1.ConditionTrue).Status.Capacity.Nodes)))
	rig.Eventually(t, func() error { return rig.Expect(waiting.Load() > 0, "the order has not arrived") })
	rig.Must(t, rig.Mentions(plan(), "NoCapacity"))
}
