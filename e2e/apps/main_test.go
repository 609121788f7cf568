// Package apps_test runs Apps, rolls changes out in stages and previews them, on real API servers with simulated nodes. The
// tests that stop a process or change a cluster run one at a time, and the others in parallel after them.
package apps_test

import (
	"testing"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
)

// The fleet: canary has tier=canary, and the two others tier=prod.
const (
	canary = "spoke-1"
	prodA  = "spoke-2"
	prodB  = "spoke-3"
)

var fleet rig.Fleet

func TestMain(m *testing.M) {
	rig.Main(m, rig.Brisk(3), &fleet)
}

// web is the simplest App: one component of one replica.
func web(name, cluster, image string, spec ...string) string {
	return flow.App(name, flow.On(cluster), append(spec, flow.Components(flow.Component("web", flow.Pods(image))))...)
}

func componentStatus(app *v1alpha1.App, name string) v1alpha1.ComponentStatus {
	for _, status := range app.Status.Components {
		if status.Name == name {
			return status
		}
	}
	return v1alpha1.ComponentStatus{}
}
