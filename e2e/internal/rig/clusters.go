package rig

import (
	"context"
	"sync"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/hack/testbed"
	"nave.dev/nave/pkg/enrol"
)

// Join enrols a spoke, or enrols it again, and leaves it to the test to run its agent.
func (s Scene) Join(cluster string, flags ...string) {
	s.T.Helper()
	s.Nave(append([]string{"join", cluster, "--spoke-kubeconfig", s.Fleet.Kubeconfig(cluster), "--no-deploy"}, flags...)...)
}

// Stop kills nave's process on a cluster until start is called, or the test ends.
func (s Scene) Stop(cluster string) (start func()) {
	s.T.Helper()
	Must(s.T, s.Fleet.Stop(s.T.Context(), cluster))
	start = sync.OnceFunc(func() { Must(s.T, s.Fleet.Start(context.WithoutCancel(s.T.Context()), cluster)) })
	s.T.Cleanup(start)
	return start
}

// AwaitCluster waits until a SpokeCluster's condition Ready has a status.
func (s Scene) AwaitCluster(name string, ready metav1.ConditionStatus) *v1alpha1.SpokeCluster {
	s.T.Helper()
	return Await(s.On(testbed.Hub), name, func(cluster *v1alpha1.SpokeCluster) error {
		return Expect(meta.IsStatusConditionPresentAndEqual(cluster.Status.Conditions, v1alpha1.ConditionReady, ready),
			"want %s to have Ready=%s, got %+v", name, ready, cluster.Status.Conditions)
	})
}

// Silence stops the agents of some clusters and waits until the hub knows. They are Ready again when back returns, or
// when the test ends.
func (s Scene) Silence(clusters ...string) (back func()) {
	s.T.Helper()
	var starts []func()
	for _, cluster := range clusters {
		starts = append(starts, s.Stop(cluster))
	}
	for _, cluster := range clusters {
		s.AwaitCluster(cluster, metav1.ConditionUnknown)
	}
	back = sync.OnceFunc(func() {
		for _, start := range starts {
			start()
		}
		for _, cluster := range clusters {
			s.AwaitCluster(cluster, metav1.ConditionTrue)
		}
	})
	s.T.Cleanup(back)
	return back
}

// ResetAtEnd empties a SpokeCluster's spec when the test ends, which undoes cordons, drains and taints.
func (s Scene) ResetAtEnd(name string) {
	s.T.Cleanup(func() {
		cluster := &v1alpha1.SpokeCluster{ObjectMeta: metav1.ObjectMeta{Name: name}}
		reset := client.RawPatch(types.JSONPatchType, []byte(`[{"op":"add","path":"/spec","value":{}}]`))
		Must(s.T, s.Fleet.Client(testbed.Hub).Patch(context.WithoutCancel(s.T.Context()), cluster, reset))
	})
}

// AwaitHeartbeats lets time pass as the fleet counts it: until a spoke's agent has renewed its Lease so many times.
func (s Scene) AwaitHeartbeats(cluster string, count int) {
	s.T.Helper()
	key, seen := enrol.LeaseKey(cluster), map[string]bool{}
	Eventually(s.T, func() error {
		seen[Get[coordinationv1.Lease](s.On(testbed.Hub).In(key.Namespace), key.Name).ResourceVersion] = true
		return Expect(len(seen) > count, "%s has had %d of %d heartbeats", cluster, len(seen)-1, count)
	})
}
