//go:build kind

package dashboard_test

import (
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/e2e/internal/screen"
	"nave.dev/nave/hack/testbed"
)

func TestASilentClusterIsUnknownOrStaleInEveryViewAndNeverZero(t *testing.T) {
	s := fleet.Scene(t)
	settled(s)
	s.Apply(flow.Pool(flow.On(prod), 1, 2, flow.Pods("shell:1", "resources: {requests: {cpu: 250m}}")))
	s.AwaitReady("workerpool/shells")
	page, _ := open(t, s)
	page.Type("1")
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
	page.Type("0")
	page.Shows("#attention [data-need=failed][data-name="+prod+"]", "Unknown")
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

func TestACordonedNodeIsReadyAndItsPodsStayRequested(t *testing.T) {
	s := fleet.Scene(t)
	settled(s)
	spoke := s.On(prod)
	node := spoke.Pods(rig.Of("web"))[0].Spec.NodeName
	before := rig.Await(s.In(""), prod, func(c *v1alpha1.SpokeCluster) error {
		return rig.Expect(c.Status.Capacity.Requested.Cpu().MilliValue() == 500, "want only this test's pod, got %+v", c.Status.Capacity)
	}).Status.Capacity
	page, _ := open(t, s)
	page.Type("1")
	spoke.Kubectl("cordon", node)
	defer spoke.Kubectl("uncordon", node)

	page.Shows("#clusters [data-name="+prod+"]", "2/2", "1 cordoned", "0.5 of 16", "1 GiB of 64 GiB")
	page.Shows(".figures", "4 of 4", "1 of them cordoned", "1 of 32", "23.5 free")
	page.Capture("cordoned")
	rig.Must(t,
		rig.Equal(before.ReadyNodes-1, rig.Get[v1alpha1.SpokeCluster](s.In(""), prod).Status.Capacity.ReadyNodes),
		rig.Mentions(s.Nave("status"), "2/2 (1 cordoned)"),
		rig.Equal("2", strings.Fields(s.Kubectl("get", "spokecluster", prod, "--no-headers"))[3]))
}

func TestAStoppedHubIsNotLiveEvenWithoutALeaseOrTheRightToReadIt(t *testing.T) {
	s := fleet.Scene(t)
	s.Kubectl("create", "rolebinding", "viewer", "--clusterrole=view", "--user=viewer")
	settled(s)
	page, _ := open(t, s)
	page.Shows(".empty", "Nothing needs attention")
	start := s.Stop(testbed.Hub)
	page.Shows("#link", "Hub idle")
	page.Shows("#view[data-idle=true]", "when last heard")
	rig.Must(t, rig.Equal("grayscale(1)", screen.Read[string](page, "getComputedStyle(document.querySelector('#view')).filter")))
	page.Capture("idle")
	s.StartNave("status").AwaitLine("`nave hub` is not running")
	viewer := screen.Open(t, s.StartNave("ui", "--as=viewer").AwaitLine("http://"))
	viewer.Shows("#trouble", "nave is not running on the hub")

	start()
	page.Shows("#link", "Live")
	viewer.Shows("#link", "Live")
}
