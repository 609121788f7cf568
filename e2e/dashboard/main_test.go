//go:build kind

// Package dashboard_test uses `nave ui` in a browser, on real API servers with simulated nodes. Logs and terminals
// take containers, and are tested on kind. With -artifacts, each test leaves screenshots.
package dashboard_test

import (
	"testing"

	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/e2e/internal/screen"
)

// The fleet: canary has tier=canary, and prod tier=prod.
const (
	canary = "spoke-1"
	prod   = "spoke-2"
)

var fleet rig.Fleet

func TestMain(m *testing.M) {
	rig.Main(m, rig.Brisk(2), &fleet)
}

// open starts a dashboard and a browser on it. The test fails if the page is ever loaded again.
func open(t *testing.T, s rig.Scene, args ...string) (screen.Page, *rig.Command) {
	t.Helper()
	ui := s.StartNave(append([]string{"ui"}, args...)...)
	page := screen.Open(t, ui.AwaitLine("http://"))
	page.Shows("#link", "Live")
	loaded := screen.Read[float64](page, "performance.timeOrigin")
	t.Cleanup(func() { rig.Must(t, rig.Equal(loaded, screen.Read[float64](page, "performance.timeOrigin"))) })
	return page, ui
}

// visit is open for a test that loads the page again.
func visit(t *testing.T, s rig.Scene, args ...string) screen.Page {
	t.Helper()
	page := screen.Open(t, s.StartNave(append([]string{"ui"}, args...)...).AwaitLine("http://"))
	page.Shows("#link", "Live")
	return page
}

// confirm confirms the open dialog, waits for its answer, and closes it.
func confirm(page screen.Page, answer ...string) {
	page.Use("dialog .confirm")
	page.Shows("dialog > .notice", answer...)
	page.Use("dialog .close")
	page.Lacks("dialog")
}

// shop returns an App on every cluster, whose changes need an approval to go past the canary.
func shop(template string) string {
	stages := flow.List("stages", "{name: canary, clusterSelector: {matchLabels: {tier: canary}}}", "{name: prod, requireApproval: true}")
	return flow.App("shop", "{}", "rollout: "+flow.Map(stages), flow.Components(flow.Component("web", template)))
}

// settled applies a first revision of the App shop, and waits until that is Ready.
func settled(s rig.Scene) (revision string) {
	s.T.Helper()
	s.Apply(flow.App("shop", "{}", flow.Components(flow.Component("web", flow.Pods("web:1", "resources: {requests: {cpu: 500m, memory: 1Gi}}")))))
	return s.AwaitReady("app/shop").Revision
}

func cell(resource, cluster string) string {
	return "#grid [data-name=" + resource + "] [data-cluster=" + cluster + "] a"
}
