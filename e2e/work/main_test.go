// Package work_test runs the work that goes to one cluster: Sessions with their pools and the gateway, and Workflows with their
// runs. The nodes are simulated, so the tests play the containers, and what needs a real container is tested on kind. The tests
// that stop a process run one at a time, and the others in parallel after them.
package work_test

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
)

const (
	eu = "spoke-1"
	us = "spoke-2"
)

type counts = v1alpha1.WorkerCounts

var (
	fleet   rig.Fleet
	workers = client.MatchingLabels{v1alpha1.LabelPool: "shells"}
)

func TestMain(m *testing.M) {
	rig.Main(m, rig.Brisk(2), &fleet)
}

// warm returns a scene with a pool on the cluster eu.
func warm(t *testing.T, minIdle, maxWorkers int) rig.Scene {
	t.Helper()
	s := fleet.Scene(t)
	s.Apply(flow.Pool(flow.On(eu), minIdle, maxWorkers, flow.Pods("shell:1")))
	s.AwaitReady("workerpool/shells")
	return s
}

// open applies a Session, and waits until it is Active.
func open(s rig.Scene, name string, spec ...string) *v1alpha1.Session {
	s.T.Helper()
	s.Apply(flow.Session(name, spec...))
	return s.AwaitSession(name, v1alpha1.SessionActive)
}

func unclaimed(s rig.Scene) []corev1.Pod {
	s.T.Helper()
	return slices.DeleteFunc(s.Pods(workers), func(pod corev1.Pod) bool { return pod.Labels[v1alpha1.LabelSession] != "" })
}
