package placement_test

import (
	"bytes"
	"context"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
)

func TestADrainMakesBeforeItBreaksAndDoesWhatItsPlanSaid(t *testing.T) {
	s := alone(t)
	s.ResetAtEnd(eu)
	s.Apply(web("shop", "{replicaMode: Divide, clusters: ["+eu+", "+us+"]}", 2, flow.ManualPods("web:1")))
	for _, spoke := range []rig.Scene{s.On(eu), s.On(us)} {
		spoke.Play(spoke.AwaitPendingPod(rig.Of("web")), rig.Running())
	}
	s.AwaitReady("app/shop")
	old := rig.Get[appsv1.Deployment](s.On(eu), "shop-web")

	plan, err := s.TryNave("", "plan", "--drain", eu)
	rig.Must(t, rig.Fails(err, "exit status 1"), rig.Mentions(plan, "lost", "web 1 -> 0", "web 1 -> 2", "The drain would empty "+eu),
		rig.Equal(v1alpha1.SpokeClusterSpec{}, rig.Get[v1alpha1.SpokeCluster](s, eu).Spec))

	var progress bytes.Buffer
	drain := fleet.Nave(t.Context(), "drain", eu)
	drain.Stdout, drain.Stderr = &progress, &progress
	rig.Must(t, drain.Start())
	replacement := s.On(us).AwaitPendingPod(rig.Of("web"))
	s.AwaitHeartbeats(eu, 2*heartbeatsASecond)
	s.On(eu).Untouched(old)

	s.On(us).Play(replacement, rig.Running())
	err = drain.Wait()
	rig.Must(t, err, rig.Mentions(progress.String(), "waits for its replacement", eu+" is drained"), rig.Equal([]int32{0, 2, 0}, s.Shares("shop-web")))

	s.Nave("uncordon", eu)
	s.On(eu).Play(s.On(eu).AwaitPendingPod(rig.Of("web")), rig.Running())
	s.AwaitShares("shop-web", 1, 1, 0)
}

func TestADrainListsWhatCannotMoveAndLeaveStopsAtIt(t *testing.T) {
	s := alone(t)
	s.ResetAtEnd(eu)
	s.Apply(flow.Documents(
		web("pinned", flow.On(eu), 1, flow.Pods("web:1")),
		flow.App("data", "{count: 1, prefer: [{clusters: ["+eu+"], weight: 1}]}", "deletionPolicy: DeleteAll", flow.Components(
			flow.Component("db", "type: StatefulSet", "replicas: 0", flow.Pods("db:1"), "storage: [{name: data, mountPath: /data, size: 1Gi}]"),
			flow.Component("web", flow.Pods("web:1"))))))
	s.AwaitReady("app/pinned")
	s.AwaitReady("app/data")

	plan, _ := s.TryNave("", "plan", "--drain", eu)
	rig.Must(t, rig.Mentions(plan, "app/pinned in "+s.Namespace+" would stay", "app/data in "+s.Namespace+" would stay"),
		rig.Expect(!strings.Contains(plan, "no change"), "got %s", plan))

	for _, command := range [][]string{{"drain", eu}, {"leave", eu, "--drain"}} {
		progress, err := s.TryNave("", command...)
		rig.Must(t, rig.Fails(err, "2 resources cannot leave "+eu, "app/pinned", "app/data"), rig.Mentions(progress, "Stuck", "volume claims", "starts empty"))
	}
	rig.Must(t, rig.Equal([]int32{1, 0, 0}, s.Shares("pinned-web")), rig.Equal([]int32{1, 0, 0}, s.Shares("data-web")),
		rig.Expect(rig.Get[v1alpha1.SpokeCluster](s, eu).DeletionTimestamp == nil, "%s has left", eu))
}

func TestADrainLeavesAddOnsAndWithAllRemovesThemLast(t *testing.T) {
	s := alone(t)
	s.ResetAtEnd(eu)
	addOn, role := "clusterbundle/"+s.Namespace, &rbacv1.ClusterRole{}
	s.Apply(flow.Documents(
		flow.Resource("ClusterBundle", s.Namespace, "placement: {}", flow.List("manifests", flow.Object("rbac.authorization.k8s.io/v1", "ClusterRole", s.Namespace))),
		web("pinned", flow.On(eu), 1, flow.Pods("web:1"))))
	t.Cleanup(func() {
		rig.Must(t, s.Client().Delete(context.WithoutCancel(t.Context()), &v1alpha1.ClusterBundle{ObjectMeta: metav1.ObjectMeta{Name: s.Namespace}}))
	})
	s.AwaitReady(addOn)
	s.AwaitReady("app/pinned")

	for _, command := range [][]string{{"drain", eu}, {"drain", eu, "--all"}} {
		plan, _ := s.TryNave("", append([]string{"plan", "--drain"}, command[1:]...)...)
		progress, err := s.TryNave("", command...)
		rig.Must(t, rig.Fails(err, "1 resource cannot leave", "app/pinned"), rig.Mentions(progress, "Stays", addOn), rig.Mentions(plan, addOn+" would stay"),
			s.On(eu).Fetch(s.Namespace, role))
	}

	t.Log("The hub goes on with no command waiting")
	s.Kubectl("delete", "app/pinned")
	s.On(eu).AwaitGone(s.Namespace, role)
	s.Nave("uncordon", eu)
	s.AwaitReady(addOn, "3 clusters")
	rig.Must(t, rig.Mentions(s.Nave("drain", eu), "is drained, but for 1 add-on"), s.On(eu).Fetch(s.Namespace, role))
	rig.Must(t, rig.Mentions(s.Nave("drain", eu, "--all"), eu+" is drained."), s.On(eu).Absent(s.Namespace, role))
}
