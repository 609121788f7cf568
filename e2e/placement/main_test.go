// Package placement_test places and moves Apps on real API servers, with simulated nodes of 8 CPUs, two to a spoke. The
// tests that change a cluster run one at a time, and the others in parallel after them.
package placement_test

import (
	"context"
	"fmt"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/hack/testbed"
)

// The fleet, by region. Only eu has tier=canary.
const (
	eu = "spoke-1"
	us = "spoke-2"
	ap = "spoke-3"

	heartbeatsASecond = 2
)

var fleet rig.Fleet

func TestMain(m *testing.M) {
	rig.Main(m, rig.Brisk(3), &fleet)
}

// web returns an App of one component, whose Deployment is NAME-web.
func web(name, placement string, replicas int, template string) string {
	return flow.App(name, placement, flow.Components(flow.Component("web", fmt.Sprint("replicas: ", replicas), template)))
}

func needing(resources string) string {
	return flow.Pods("web:1", "resources: {limits: {"+resources+"}}")
}

// alone returns a scene on a fleet that has no other App and all its room, and leaves it so.
func alone(t *testing.T) rig.Scene {
	t.Helper()
	empty := func() error {
		var assignments v1alpha1.AssignmentList
		var clusters v1alpha1.SpokeClusterList
		for _, list := range []client.ObjectList{&assignments, &clusters} {
			rig.Must(t, fleet.Client(testbed.Hub).List(context.WithoutCancel(t.Context()), list))
		}
		for _, cluster := range clusters.Items {
			if capacity := cluster.Status.Capacity; capacity == nil || capacity.Free.Cpu().Value() != 16 {
				return fmt.Errorf("%s does not have all its room: %+v", cluster.Name, capacity)
			}
		}
		return rig.Equal(0, len(assignments.Items))
	}
	rig.Eventually(t, empty)
	t.Cleanup(func() { rig.Eventually(t, empty) })
	return fleet.Scene(t)
}
