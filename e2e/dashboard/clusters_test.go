//go:build kind

package dashboard_test

import (
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/e2e/internal/screen"
)

func TestASilentClusterIsUnknownOrStaleInEveryViewAndNeverZero(t *testing.T) {
	s := fleet.Scene(t)
	settled(s)
	s.Apply(flow.Pool(flow.On(prod), 1, 2, flow.Pods("shell:1", "resources: {requests: {cpu: 250m}}")))
	s.AwaitReady("workerpool/shells")
	page, _ := open(t, s)
	page.Shows("#clusters [data-name="+prod+"]", "Ready", "2/2", "0.75 of 16", "1 GiB of 64 GiB", "tier=prod")
	page.Capture("clusters")
	page.Type("/canary" + kb.Escape)
	page.Lacks("#clusters [data-name=" + prod + "]")

	page.Prefer("light")
	background := func() string { return screen.Read[string](page, "getComputedStyle(document.body).backgroundColor") }
	light := background()
	page.Prefer("dark")
	rig.Must(t, rig.Expect(background() != light, "the page stays %s in the dark", light))
	page.Type("t")
	rig.Must(t, rig.Equal(light, background()), rig.Expect(!strings.Contains(screen.Read[string](page, "location.href"), "token"), "the token shows"))
	screen.Read[bool](page, "delete document.documentElement.dataset.theme")
	page.Type("?")
	page.Shows("dialog", "Move in the grid")
	page.Capture("keys")
	page.Type(kb.Escape)
	page.Lacks("dialog")

	page.Type("2")
	page.Shows(cell("shop", prod), "Ready")
	s.Silence(prod)
	page.Shows(cell("shop", prod), "Unknown", "?/1")
	page.Type("1")
	page.Shows("#clusters [data-name="+prod+"]", "Unknown", "0.75 of 16 · stale")
	page.Shows(".figures", "1 of 2", "1 unknown", "0.5 of 16")
	page.Capture("clusters-silent")
	page.Type("4")
	page.Shows(".counts [data-name=idle]", "?")
	page.Type("5")
	page.Use(".choices [data-name=cluster]")
	page.Shows("#usage [data-name="+prod+"]", "stale", "0.75")
	page.Shows(".chart [data-name="+prod+"]", "stale")
	page.Capture("usage-silent")
}

func TestUsageFollowsAChangeAndCountsWhatAMonitorCoversOnce(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	page, _ := open(t, s)
	page.Type("5")
	page.Shows(".empty", "Nothing is reserved")
	settled(s)
	page.Shows(".figures", "CPU cores1 ", "Memory2 GiB")
	s.Apply(flow.Resource("Monitor", "all", "placement: {}", "selector: {}"))
	s.AwaitReady("monitor/all")
	s.Nave("scale", "app/shop", "--replicas", "3")
	page.Shows(".figures", "CPU cores3 ", "Memory6 GiB", "Pods6 ")

	s.Kubectl("label", "app", "shop", "team=checkout")
	page.Type("/team\r")
	page.Shows(".chart [data-name=checkout]", "6 GiB", "100%")
	page.Type(screen.Markup + "\r")
	page.ShowsAsText("[role=alert]")
	page.Type(kb.Escape + "2")
	page.Shows(cell("all", prod), "Ready", "3/3")
}
