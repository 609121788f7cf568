package placement_test

import (
	"context"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/hack/testbed"
)

const after = 2 * time.Second

// divided returns an App with one replica on each cluster.
func divided(name, failover string) string {
	return web(name, "{replicaMode: Divide, failover: {"+failover+"}}", 3, flow.Pods("web:1"))
}

// unmoved applies an App that fails over soon. Its function checks that nothing has become of that.
func unmoved(s rig.Scene) (check func()) {
	s.T.Helper()
	s.Apply(divided("shop", "after: "+after.String()))
	s.AwaitReady("app/shop")
	before := map[string]*appsv1.Deployment{}
	for _, spoke := range fleet.Spokes() {
		before[spoke] = rig.Get[appsv1.Deployment](s.On(spoke), "shop-web")
	}
	return func() {
		s.T.Helper()
		s.AwaitReady("app/shop")
		for spoke, deployment := range before {
			s.On(spoke).Untouched(deployment)
		}
	}
}

func TestNothingMovesAfterTheHubWasDownForLongerThanAfter(t *testing.T) {
	s := alone(t)
	check := unmoved(s)
	start := s.Stop(testbed.Hub)
	s.AwaitHeartbeats(eu, 10*heartbeatsASecond)
	start()
	s.AwaitHeartbeats(eu, 5*heartbeatsASecond)
	check()
}

func TestNothingMovesWhileMostSpokesAreSilent(t *testing.T) {
	s := alone(t)
	check := unmoved(s)
	back := s.Silence(us, ap)
	s.AwaitCondition("app/shop", v1alpha1.ConditionReady, metav1.ConditionUnknown, us, ap)
	s.AwaitHeartbeats(eu, 5*heartbeatsASecond)
	back()
	check()
}

func TestASpokeWhoseAPIServerIsDownLosesItsShare(t *testing.T) {
	s := alone(t)
	s.Apply(divided("shop", "after: 1s"))
	s.AwaitReady("app/shop")
	rig.Must(t, fleet.StopAPIServer(t.Context(), ap))
	t.Cleanup(func() {
		rig.Must(t, fleet.StartAPIServer(context.WithoutCancel(t.Context()), ap))
		s.AwaitCluster(ap, metav1.ConditionTrue)
	})
	s.AwaitCluster(ap, metav1.ConditionFalse)
	s.AwaitReady("app/shop", "2 clusters")
}

// This is the last test to run alone, so that its wait for the failback passes while the parallel ones run.
func TestASilentClustersShareFailsOverInTimeAndFailsBack(t *testing.T) {
	s := fleet.Scene(t)
	s.Apply(flow.Documents(
		divided("paced", "after: "+after.String()),
		divided("final", "after: 1s, failback: Never"),
		divided("patient", "after: 1h"),
		divided("fixed", "mode: Never")))
	for _, name := range []string{"paced", "final", "patient", "fixed"} {
		s.AwaitReady("app/" + name)
	}

	back := s.Silence(us)
	unknownAt := meta.FindStatusCondition(rig.Get[v1alpha1.SpokeCluster](s, us).Status.Conditions, v1alpha1.ConditionReady).LastTransitionTime
	s.AwaitReady("app/paced", "2 clusters")
	s.AwaitReady("app/final", "2 clusters")
	var movedAt time.Time
	for _, pod := range append(s.On(eu).Pods(rig.OfApp("paced")), s.On(ap).Pods(rig.OfApp("paced"))...) {
		if pod.CreationTimestamp.After(movedAt) {
			movedAt = pod.CreationTimestamp.Time
		}
	}
	took := movedAt.Sub(unknownAt.Time)
	rig.Must(t, rig.Expect(after <= took && took <= after+5*time.Second, "the replica moved %s after Unknown, with after %s", took, after))

	s.Nave("scale", "app/patient", "--replicas", "5")
	s.AwaitShares("patient-web", 2, 1, 2)
	back()
	s.On(us).AwaitGone("paced-web", &appsv1.Deployment{})
	rig.Must(t, rig.Equal([]int32{1, 1, 1}, s.Shares("fixed-web")))

	t.Parallel()
	s.AwaitShares("paced-web", 1, 1, 1)
	rig.Must(t, s.On(us).Absent("final-web", &appsv1.Deployment{}))
}
